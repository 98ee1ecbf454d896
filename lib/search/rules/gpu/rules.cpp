#include "rules/gpu/rules.h"

namespace whet::rules {

void apply_gpu_rules(Sketch& sketch) {
  for (const StageHandle& stage : sketch.readers_first()) {
    const Anatomy anatomy = anatomy_of(sketch, stage);
    if (!tile_product(sketch, anatomy)) {
      spread_over_threads(sketch, anatomy);
    }
  }
}

}  // namespace whet::rules
