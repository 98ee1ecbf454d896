#pragma once

#include "whet/schedule/trace.h"
#include "whet/support/random.h"

namespace whet::testing {

/// Legal instructions drawn from all primitives, as no search rule would combine them.
Trace random_trace(const Workload& workload, const Target& target, Random& random);

}  // namespace whet::testing
