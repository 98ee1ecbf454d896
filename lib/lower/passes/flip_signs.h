#pragma once

#include "whet/lower/interface.h"
#include "whet/schedule/schedule.h"

namespace whet::lowering {

/// Flips the top bit of what the nest loads from, or stores to, a tensor that is kept so. Where an
/// intrinsic wants the other signedness anyway, the two flips cancel.
void flip_signs(Nest& nest, const Interface& interface);

}  // namespace whet::lowering
