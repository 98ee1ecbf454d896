#pragma once

#include "whet/schedule/schedule.h"

namespace whet::lowering {

class Constants;

/// A pool of bytes rounds its mean by way of floats, which is quickest where there are vectors of
/// them. This has it divide integers instead, wherever every sum then gives the same result.
void divide_means_as_integers(Nest& nest, Constants& constants);

}  // namespace whet::lowering
