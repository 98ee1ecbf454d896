#include "spill.h"

#include <algorithm>

#include "loops.h"

namespace whet::lowering {

Spill::Spill(const Context& context, const Nest& nest, const Levels& levels, const Tile& tile)
    : context_(context), lanes_(tile.result_lanes), tensor_(spill_tensor_of(nest)) {
  const size_t outermost = std::min(levels.initial, levels.finish);
  if (outermost < levels.registers) {
    // There is an accumulator for each iteration of the spatial loops from there in.
    const std::vector<Loop> loops =
        loops_where(std::span(nest.loops).subspan(outermost), &Loop::is_spatial);
    type_ = {nest.reduction->initial->type, extents_of(vars_of(loops))};
    offset_ = iteration_of(loops);
  }
}

void Spill::allocate() const {
  if (type_) {
    context_.placements.allocate(tensor_, *type_);
  }
}

void Spill::store(ir::Value sum) const {
  context_.memory.store(tensor_, offset_, lanes_, sum);
}

ir::Value Spill::load() const {
  return context_.memory.load(tensor_, offset_, lanes_, Inside::Surely);
}

}  // namespace whet::lowering
