#include "selection.h"

#include <algorithm>

#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet::cli {

std::vector<Task> select_tasks(std::vector<Task> tasks, std::span<const std::string> names) {
  std::vector<std::string> known(tasks.size());
  std::ranges::transform(tasks, known.begin(), &Task::name);
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0) {
      throw UserError("the model has no task '{}'{}\n  'whet tasks MODEL' lists them", name,
                      suggestion(name, known));
    }
  }
  std::erase_if(tasks, [&](const Task& task) {
    return !names.empty() && std::ranges::count(names, task.name) == 0;
  });
  return tasks;
}

}  // namespace whet::cli
