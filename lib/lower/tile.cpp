#include "tile.h"

#include <algorithm>

#include "loops.h"

namespace whet::lowering {

Tile::Tile(const Nest& nest, const Levels& levels, std::vector<Loop> lane_loops)
    : vector_loops(std::move(lane_loops)),
      accumulator_lanes(vars_of(vector_loops)),
      result_lanes(vars_of(loops_where(vector_loops, &Loop::is_spatial))),
      reduction_bounds(nest.reduction_bounds()) {
  for (const Loop& loop : std::span(nest.loops).subspan(levels.registers)) {
    if (loop.is_lanes()) {
      continue;
    }
    if (loop.role == Loop::Role::Spatial) {
      point_loops.push_back(loop);
    } else if (loop.role == Loop::Role::Partial) {
      partial_loops.push_back(loop);
    }
  }
  for (const Bound& bound : nest.bounds) {
    if (std::ranges::count(reduction_bounds, bound.index, &Bound::index) == 0) {
      result_bounds.push_back(bound);
    }
  }
}

}  // namespace whet::lowering
