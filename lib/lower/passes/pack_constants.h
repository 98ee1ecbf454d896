#pragma once

#include "whet/schedule/schedule.h"

namespace whet::lowering {

class Constants;

/// Evaluates each constant subexpression into a table, laid out in the order that it is read.
void pack_constants(Nest& nest, Constants& constants);

}  // namespace whet::lowering
