#pragma once

#include "constants.h"
#include "whet/lower/lower.h"

namespace whet::lowering {

/// Emits the nests of a schedule whose constants have been packed.
Kernel emit_kernel(const Constants& constants, const Target& target, const Interface& interface,
                   size_t most_values);

}  // namespace whet::lowering
