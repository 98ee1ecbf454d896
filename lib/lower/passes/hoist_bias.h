#pragma once

#include "whet/schedule/schedule.h"

namespace whet::lowering {

/// Starts a sum from the constant that would be added to it afterwards.
void hoist_bias(Nest& nest, const Schedule& schedule);

}  // namespace whet::lowering
