#pragma once

#include <functional>

#include "frame.h"
#include "memory.h"
#include "placements.h"

namespace whet::lowering {

inline constexpr int gpu_register_bytes = 4;

/// The blocks and threads of a GPU. Bound loops are not peeled: every thread runs the same code,
/// and tests its points, so that all reach each barrier.
class Grid {
 public:
  using Body = std::function<void()>;

  Grid(Frame& frame, Placements& placements, Memory& memory, const Schedule& schedule);

  /// Emits `body` as a launch, with the frame bound to the nest's blocks and threads. Throws
  /// UserError if the accumulators cannot stay in registers.
  void launch(const Nest& nest, const Body& body);
  /// The same for a shared cache, on as many of the block's threads as it asks for.
  void cooperate(const Nest& cache, const Body& body);

  /// Combines the values of the threads that share the nest's reduction, and gives each the result.
  ir::Value combine(const Nest& nest, ir::Value value);

  Index place_in_warp() const;

 private:
  void bind(const std::vector<Loop>& loops, const Index& iteration);
  ir::Value combine_in_warp(const Nest& nest, ir::Value value);
  ir::Value combine_warps(const Nest& nest, const TensorType& area, ir::Value value);

  Frame& frame_;
  ir::Builder& builder_;
  Placements& placements_;
  Memory& memory_;
  const Schedule& schedule_;
  Var thread_;  ///< In its block.
};

}  // namespace whet::lowering
