#include <algorithm>

#include "rules/rules.h"
#include "whet/schedule/primitives.h"

namespace whet::rules {
namespace {

/// By default, so many results must share each sum of the other operand. Empirical.
constexpr int64_t fewest_sharers = 8;

bool multiplies_bytes(const Sketch& sketch, const TraceRecorder& recorder) {
  return std::ranges::any_of(intrinsics(), [&](const Intrinsic& intrinsic) {
    return size_of(intrinsic.left) == 1 && sketch.target_has(intrinsic) &&
           primitives::matches(recorder.schedule(), recorder.nest_of(anchor_stage), intrinsic);
  });
}

}  // namespace

void shift_signedness(Sketch& sketch) {
  const Anatomy anatomy = anatomy_of(sketch, anchor_stage);
  const auto is_input_of_bytes = [](const Read& read) {
    return !read.is_constant && read.element_bytes == 1;
  };
  if (!anatomy.is_product || !std::ranges::all_of(anatomy.reads, is_input_of_bytes) ||
      multiplies_bytes(sketch, sketch)) {
    return;
  }
  for (size_t shifted = 0; shifted < anatomy.reads.size(); ++shifted) {
    const TensorHandle& tensor = anatomy.reads[shifted].tensor;
    bool helps = false;
    sketch.allows([&](TraceRecorder& copy) {
      copy.shift_sign(anchor_stage, tensor);
      helps = multiplies_bytes(sketch, copy);
    });
    if (helps) {
      const bool pays = sharers_of(anatomy, anatomy.reads[1 - shifted]) >= fewest_sharers;
      if (sketch.choose_flag(anchor_stage, "shift_sign", pays)) {
        sketch.shift_sign(anchor_stage, tensor);
      }
      return;
    }
  }
}

}  // namespace whet::rules
