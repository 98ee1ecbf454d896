#pragma once

#include "whet/schedule/schedule.h"
#include "whet/target/capabilities.h"

namespace whet::lowering {

/// Replaces what would call a maths library, or run lane by lane, by vector arithmetic.
void expand_math(Nest& nest, const Capabilities& capabilities);

}  // namespace whet::lowering
