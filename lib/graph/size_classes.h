// One schedule does not suit one row and a thousand. So a task whose sizes vary becomes a few, each
// for a class of sizes, and each run takes the one of its class.
#pragma once

#include <vector>

#include "whet/graph/tasks.h"

namespace whet {

/// Exactly one of them is for each run, and each has its typical sizes. They are ordinary tasks,
/// whose workloads have narrower ranges.
std::vector<Task> in_classes(const Task& task, const SizeTable& table);

}  // namespace whet
