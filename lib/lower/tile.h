#pragma once

#include <vector>

#include "lanes.h"
#include "whet/schedule/schedule.h"

namespace whet::lowering {

/// The shape of what a nest computes at once, in registers: a vector for each point.
struct Tile {
  /// `lane_loops` are the loops whose iterations are the lanes of each vector.
  Tile(const Nest& nest, const Levels& levels, std::vector<Loop> lane_loops);

  /// The unrolled spatial loops inside the register level. Each iteration is a point.
  std::vector<Loop> point_loops;
  /// The unrolled partial loops there. A point has an accumulator for each iteration.
  std::vector<Loop> partial_loops;
  std::vector<Loop> vector_loops;

  Lanes accumulator_lanes;  ///< Of all the vector loops.
  Lanes result_lanes;       ///< Of the spatial ones.

  // The nest's bounds, by what they cut short.
  std::vector<Bound> reduction_bounds;
  std::vector<Bound> result_bounds;
};

}  // namespace whet::lowering
