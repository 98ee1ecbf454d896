#pragma once

#include <optional>
#include <vector>

#include "whet/lower/ir.h"

namespace whet::lowering {

/// Points that are handled at once, in a vector: all values of some variables, in row-major order.
struct Lanes {
  std::vector<Var> vars;
  std::vector<bool> active;        ///< The others are known not to matter.
  std::optional<ir::Value> guard;  ///< Which of the active ones matter, known only at run time.

  explicit Lanes(std::vector<Var> variables);
  /// A single lane.
  static Lanes scalar() { return Lanes(std::vector<Var>()); }

  int count() const { return static_cast<int>(active.size()); }
  bool is_empty() const;
  int64_t coordinate(int lane, Var var) const;
};

/// An index in each lane, as a scalar plus a constant for the lane.
struct Spread {
  Index base;  ///< Without a constant.
  std::vector<int64_t> deltas;
  std::vector<bool> active;

  // These consider the active lanes only.
  Interval delta_range() const;
  Interval bounds() const;
  /// If the delta of lane N is `start + N`, that start.
  std::optional<int64_t> contiguous_start() const;
};

/// Fails if lanes differ by amounts that change at run time. The index is over counters and lanes.
std::optional<Spread> spread(const Index& index, const Lanes& lanes);

/// The picks of a shuffle of two vectors that fills each block of its lanes with runs from both in
/// turn, out of the lower or the upper half of their same block.
std::vector<int> zip_picks(int lanes, int block, int run, bool is_upper);

}  // namespace whet::lowering
