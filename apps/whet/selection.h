#pragma once

#include <span>
#include <string>
#include <vector>

#include "whet/graph/tasks.h"

namespace whet::cli {

/// The tasks that --task names, or all if it names none. Throws UserError for an unknown name.
std::vector<Task> select_tasks(std::vector<Task> tasks, std::span<const std::string> names);

}  // namespace whet::cli
