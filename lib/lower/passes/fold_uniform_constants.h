#pragma once

#include "whet/schedule/schedule.h"

namespace whet::lowering {

class Constants;

/// Replaces loads of constants that hold one value throughout by literals.
void fold_uniform_constants(Nest& nest, const Constants& constants);

}  // namespace whet::lowering
