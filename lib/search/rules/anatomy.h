// What rules know about a stage. They see strides and roles, never operators.
#pragma once

#include <string>
#include <vector>

#include "whet/schedule/schedule.h"

namespace whet::rules {

/// A load in a stage's innermost computation.
struct Read {
  std::string tensor;
  Index offset;
  int element_bytes = 4;
  bool is_constant = false;
  bool is_padded = false;
  bool is_cacheable = false;
  int64_t borders = 1;  ///< Roughly, the copies of the body that peeling its padding would make.

  bool uses(const Loop& loop) const { return offset.uses(loop.var.id); }
  /// Whether consecutive iterations would have to be gathered. Constants are packed, so never.
  bool is_strided(const Loop& loop) const;
  /// How much of the tensor all iterations of `loops` touch.
  int64_t bytes_touched(const std::vector<Loop>& loops) const;
};

struct Anatomy {
  std::string stage;
  std::vector<Loop> pinned;    ///< The outer loops, up to the last that a stage is computed in.
  std::vector<Loop> unrolled;  ///< By an earlier rule.
  std::vector<Loop> spatial;   ///< The others that repeat.
  std::vector<Loop> reducing;
  std::vector<Read> reads;
  Index store;
  int widest_bytes = 4;     ///< Of the types that it computes in.
  int operations = 0;       ///< In the innermost computation.
  bool is_product = false;  ///< A sum of products of two loads.

  double points() const;
};

Anatomy anatomy_of(const Schedule& schedule, const std::string& stage);

using Names = std::vector<std::string>;

Names names_of(const std::vector<Loop>& loops);
Names joined(std::initializer_list<Names> lists);

}  // namespace whet::rules
