// Where in the loops code is being emitted, and what is known there about indices.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "builder.h"
#include "lanes.h"
#include "whet/schedule/schedule.h"

namespace whet::lowering {

/// Each loop that is open is bound to an Index over counters, which are variables that stand for
/// values of the IR. Peeling narrows a counter's extent, and conditions are decided from extents.
class Frame {
 public:
  Frame(ir::Builder& builder, const Schedule& schedule, DType index_type);

  ir::Builder& builder() const { return builder_; }
  /// A constant of the type that indices have.
  ir::Value number(int64_t value) const { return builder_.scalar(index_type_, value); }

  /// For a value that is known to be from 0 to `extent` - 1.
  Var new_counter(int64_t extent, ir::Value value);
  /// The same for a resolved index.
  Var new_counter(int64_t extent, const Index& index);
  /// A variable for Lanes that is no loop's.
  Var new_lane(int64_t extent) { return new_counter(extent, number(0)); }

  void bind(Var loop, Index value);
  void unbind(Var loop);
  /// The index with the open loops replaced.
  Index resolve(const Index& index) const;

  /// Emits `body` where the run-time sizes have been read anew, as a thread must.
  void with_sizes(const std::function<void()>& body);
  /// Emits `body` where none of the `facts` is negative.
  void assuming(const Indices& facts, const std::function<void()>& body);
  /// Emits `body` twice, and runs the one for whether the bound holds. Neither then has to test it.
  /// It must use only loops that are open.
  void in_both_cases(const Bound& bound, const std::function<void()>& body);
  bool is_in_failing_case() const {
    return std::ranges::any_of(cases_, [](const auto& each) { return !each.second; });
  }
  /// Of a resolved index, given the facts.
  Interval range_of(const Index& index) const;
  /// Whether no one of these resolved indices is negative.
  ir::Value all_hold(const Indices& facts) const;

  /// Of a resolved index: a scalar, or an i32 vector if it depends on the lanes.
  ir::Value value_of(const Index& index, const Lanes& lanes = Lanes::scalar()) const;

  /// The lanes that also satisfy a bound.
  Lanes restricted(Lanes lanes, const Bound& bound) const;
  Lanes restricted(Lanes lanes, std::span<const Bound> bounds) const;
  /// The lanes in which each subscript is within its extent.
  Lanes inside(Lanes lanes, const Access& access) const;
  /// True in the lanes that matter.
  ir::Value mask_of(const Lanes& lanes) const;

 private:
  ir::Value value_of(const Index::Atom& atom, const Lanes& lanes) const;
  ir::Value value_of_division(const Index::Atom& atom, const Lanes& lanes) const;
  ir::Value value_of_product(const Index::Atom& atom, const Lanes& lanes) const;
  Lanes where_holds(Lanes lanes, const Index& slack) const;
  ir::Value is_within(const Index& index, int64_t extent, const Lanes& lanes) const;

  ir::Builder& builder_;
  DType index_type_;
  std::vector<std::optional<Index>> bindings_;  ///< By the loop's VarId.
  std::vector<ir::Value> counters_;             ///< Their VarIds follow those of the loops.
  std::vector<ir::Value> sizes_;
  Indices facts_;                              ///< Resolved.
  std::vector<std::pair<Bound, bool>> cases_;  ///< Resolved, each with whether it holds here.
};

}  // namespace whet::lowering
