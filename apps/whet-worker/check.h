// Running a kernel where any stray access shows.
#pragma once

#include "job.h"

namespace whet::worker {

protocol::Outputs run_guarded(const LoadedJob& job, const Kernel& kernel, Placement placement);

/// With the buffers in several places.
void check(const LoadedJob& job, const Kernel& kernel);

}  // namespace whet::worker
