#pragma once

#include "constants.h"
#include "frame.h"
#include "gpu/grid.h"
#include "memory.h"
#include "placements.h"
#include "point.h"
#include "whet/target/capabilities.h"

namespace whet::lowering {

/// What all the nests of a kernel are emitted with.
struct Context {
  const Schedule& schedule;
  const Constants& constants;
  Capabilities capabilities;
  int threads = 1;

  ir::Builder& builder;
  Frame& frame;
  Placements& placements;
  Memory& memory;
  Grid& grid;

  /// The point that the frame is at.
  Point point(Lanes lanes) const { return {frame, memory, std::move(lanes)}; }
};

}  // namespace whet::lowering
