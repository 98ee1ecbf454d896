#pragma once

#include <optional>
#include <vector>

#include "frame.h"
#include "memory.h"

namespace whet {

/// Deals the lanes of a warp's matrix instruction among its threads, in PTX's layout for
/// mma.m16n8k*. Each of the three matrices has its own, so the nest's loops over rows, columns and
/// the group are bound anew for each. In between they are bound for the results.
class Fragments {
 public:
  /// `lane` is the thread's place in its warp.
  Fragments(Frame& frame, Memory& memory, const Schedule& schedule, const Nest& nest,
            const Index& lane);

  /// The lanes of a thread's results, as two vector loops.
  std::vector<Loop> result_loops() const;
  /// The thread's part of the left (0) or right (1) operand, whose points outside `bounds` do not
  /// matter.
  ir::Value operand(size_t which, std::span<const Bound> bounds);

 private:
  void bind_results();
  /// By one instruction, if the elements lie in aligned rows in shared memory.
  std::optional<ir::Value> load_whole(size_t which, const Expr& read);

  Frame& frame_;
  Memory& memory_;
  const Schedule& schedule_;
  const Dot& dot_;
  Var row_;
  Var column_;
  Var depth_;
  int64_t word_;  ///< The elements in a register.
  Index lane_;
  Var quad_;  ///< Which four neighbouring threads.
  Var in_quad_;
  // The lanes of a thread's vectors.
  Var row_half_;
  Var column_pair_;
  Var depth_half_;
  Var in_word_;
};

}  // namespace whet
