#pragma once

#include "whet/lower/interface.h"
#include "whet/schedule/schedule.h"
#include "whet/target/capabilities.h"

namespace whet::lowering {

class Constants;

/// What is tried first for the rescale that makes a byte.
enum class Rescaling : uint8_t {
  AsDefined,
  InFloats,     ///< See float_rescale.h. The kernel can have Op::MulAddTowardZero, and gains by it.
  InHighWords,  ///< See word_rescale.h.
  InHiddenWords,  ///< The same, with numbers that stay out of the code: see Interface::shares_code.
};

Rescaling rescaling_for(const Schedule& schedule, const Capabilities& capabilities,
                        const Interface& interface);

/// Replaces Op::Rescale by the cheapest arithmetic that is exact for the values it can meet.
void expand_rescales(Nest& nest, Constants& constants, Rescaling rescaling);

}  // namespace whet::lowering
