#pragma once

#include "whet/schedule/schedule.h"

namespace whet::lowering {

class Constants;

/// Where lanes gather by a constant table that is a few straight lines, as padding by reflection
/// does, loads along each line, and selects by position. Only in a nest whose borders are peeled,
/// since that leaves one plain load for all other iterations.
void unfold_gathers(Nest& nest, const Constants& constants);

}  // namespace whet::lowering
