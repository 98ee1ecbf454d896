#pragma once

#include <optional>
#include <vector>

#include "context.h"

namespace whet::lowering {

/// Deals the lanes of a warp's matrix instruction among its threads, as PTX prescribes for
/// mma.m16n8k*. Each of the three matrices is dealt in its own way, so the nest's loops over rows,
/// columns and the group are bound anew for each. In between they are bound for the results.
class Fragments {
 public:
  /// Nothing unless the nest's intrinsic takes a warp.
  static std::optional<Fragments> of(const Context& context, const Nest& nest);

  /// The lanes of a thread's results, as two vector loops.
  std::vector<Loop> result_loops() const;
  /// The thread's part of the left (0) or right (1) operand, whose points outside `bounds` do not
  /// matter.
  ir::Value operand(size_t which, std::span<const Bound> bounds);

 private:
  Fragments(const Context& context, const Nest& nest);

  void bind_for_results();
  void bind_for_operands();
  /// By one instruction, if the elements lie in aligned rows in shared memory.
  std::optional<ir::Value> load_whole(size_t which, const Expr& read);

  const Context& context_;
  Frame& frame_;
  const Dot& dot_;

  // The nest's last three loops.
  Var row_;
  Var column_;
  Var depth_;

  // The thread's place in its warp. A quad is four neighbouring threads.
  Index thread_;
  Var quad_;
  Var in_quad_;

  // The lanes of a thread's vectors.
  Var row_half_;
  Var in_column_pair_;
  Var depth_half_;
  Var in_register_;
};

}  // namespace whet::lowering
