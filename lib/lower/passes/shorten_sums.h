#pragma once

#include "whet/schedule/schedule.h"

namespace whet::lowering {

/// Sums floats in blocks, so that no accumulator takes over longest_chain terms in a row. The
/// rounding errors of a longer chain could pass the tolerance.
void shorten_sums(Nest& nest, Schedule& schedule);

}  // namespace whet::lowering
