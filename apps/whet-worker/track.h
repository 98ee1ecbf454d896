// Where the processor's kernels are timed: ordinary aligned buffers, the same for all of a job's.
#pragma once

#include <cstdint>
#include <vector>

#include "contestant.h"

namespace whet::worker {

/// All copies of constants together take about `copy_budget` bytes at most: they cost time to make.
std::vector<Contestant> line_up(const LoadedJob& job, uint64_t copy_budget);

}  // namespace whet::worker
