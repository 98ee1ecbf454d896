#pragma once

#include "whet/schedule/schedule.h"
#include "whet/target/capabilities.h"

namespace whet::lowering {

class Constants;

/// Replaces Op::Rescale by the cheapest arithmetic that is exact for the values it can meet.
void expand_rescales(Nest& nest, Constants& constants, bool rounds_toward_zero);

/// Whether a kernel can have Op::MulAddTowardZero, and would gain by it.
bool may_round_toward_zero(const Schedule& schedule, const Capabilities& capabilities);

}  // namespace whet::lowering
