// Running a kernel where any stray access shows.
#pragma once

#include "job.h"

namespace whet::worker {

protocol::Outputs run_guarded(const LoadedJob& job, const Kernel& kernel);

/// Fails `kernel` unless it gives the expected outputs and keeps within its buffers, wherever they
/// lie. Returns the microseconds of its quickest run.
double check(const LoadedJob& job, const Kernel& kernel);

}  // namespace whet::worker
