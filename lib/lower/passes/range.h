#pragma once

#include "constants.h"

namespace whet::lowering {

/// Bounds on an integer expression of a nest, from types and from the values of constants.
Interval range_of(const Expr& expr, const Nest& nest, const Constants& constants);

}  // namespace whet::lowering
