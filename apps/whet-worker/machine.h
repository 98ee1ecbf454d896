#pragma once

#include "whet/measure/results.h"

namespace whet::worker {

/// Also asks Linux for leave to use those features that need it, such as AMX.
WorkerInfo describe_machine();

}  // namespace whet::worker
