#pragma once

#include <unordered_map>

#include "frame.h"
#include "memory.h"

namespace whet::lowering {

/// Emits expressions at one point of the open loops, in all its lanes at once. A value that is the
/// same in every lane stays a scalar.
class Point {
 public:
  Point(Frame& frame, Memory& memory, Lanes lanes)
      : frame_(frame), builder_(frame.builder()), memory_(memory), lanes_(std::move(lanes)) {}

  ir::Value value_of(const Expr& expr);
  /// Gives a node its value from outside.
  void assume(const Expr& expr, ir::Value value) { values_[expr.identity()] = value; }
  void assume_accumulator(ir::Value value) { accumulator_ = value; }

 private:
  ir::Value emit(const Expr& expr);
  ir::Value look_up(const Expr& read, const Expr& key);
  ir::Value is_below(const Index& position, int64_t limit);
  ir::Value require(ir::Value condition, ir::Value value);
  ir::Value position_of(const Index& index);
  ir::Value load(const Access& access);
  ir::Value gather(const Access& access);

  Frame& frame_;
  ir::Builder& builder_;
  Memory& memory_;
  Lanes lanes_;
  std::optional<ir::Value> accumulator_;
  std::unordered_map<const Node*, ir::Value> values_;
};

/// Whether the node is `position < limit`, which the extents of loops can often decide.
bool compares_position(const Expr& node);

}  // namespace whet::lowering
