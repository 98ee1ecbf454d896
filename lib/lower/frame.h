// Where in the loops code is being emitted, and what is known there about indices.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "builder.h"
#include "whet/schedule/schedule.h"

namespace whet {

/// Points that are handled at once, in a vector: all values of some variables, in row-major order.
struct Lanes {
  std::vector<Var> vars;
  std::vector<bool> active;        ///< The others are known not to matter.
  std::optional<ir::Value> guard;  ///< Which of the active ones matter, known only at run time.

  explicit Lanes(std::vector<Var> variables);

  int count() const { return static_cast<int>(active.size()); }
  bool is_empty() const;
  int64_t coordinate(int lane, Var var) const;
};

/// An index in each lane, as a scalar plus a constant for the lane.
struct Spread {
  Index base;  ///< Without a constant.
  std::vector<int64_t> deltas;
  std::vector<bool> active;

  /// Over the active lanes.
  Interval delta_range() const;
  Interval bounds() const;
};

/// Fails if lanes differ by amounts that change at run time. The index is over counters and lanes.
std::optional<Spread> spread(const Index& index, const Lanes& lanes);

/// Each loop that is open is bound to an Index over counters, which are variables that stand for
/// values of the IR. Peeling narrows a counter's extent, and conditions are decided from extents.
class Frame {
 public:
  Frame(ir::Builder& builder, const Schedule& schedule, DType index_type);

  ir::Builder& builder() const { return builder_; }
  ir::Value number(int64_t value) const { return builder_.scalar(index_type_, value); }

  Var new_counter(int64_t extent, ir::Value value);
  /// One for a resolved index that is known to be from 0 to `extent` - 1.
  Var new_counter(int64_t extent, const Index& index);
  /// A variable for Lanes that is no loop's.
  Var new_lane(int64_t extent) { return new_counter(extent, number(0)); }
  void bind(Var loop, std::optional<Index> value);
  /// The index with the open loops replaced.
  Index resolve(const Index& index) const;

  /// Of a resolved index: a scalar, or an i32 vector if it depends on the lanes.
  ir::Value value_of(const Index& index, const Lanes& lanes) const;
  /// The lanes that also satisfy a bound.
  Lanes restricted(Lanes lanes, const Bound& bound) const;
  Lanes restricted(Lanes lanes, std::span<const Bound> bounds) const;
  /// True in the lanes that matter.
  ir::Value mask_of(const Lanes& lanes) const;

 private:
  ir::Value value_of(const Index::Atom& atom, const Lanes& lanes) const;
  ir::Value with_number(Op op, ir::Value value, int64_t number) const;
  ir::Value is_within(const Index& index, int64_t extent, const Lanes& lanes) const;

  ir::Builder& builder_;
  DType index_type_;
  std::vector<std::optional<Index>> bindings_;  ///< By the loop's VarId.
  std::vector<ir::Value> counters_;             ///< Their VarIds follow those of the loops.
};

}  // namespace whet
