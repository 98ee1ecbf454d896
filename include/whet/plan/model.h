#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "whet/graph/tasks.h"

namespace whet {

/// All that is needed of a graph once it is cut into tasks. It holds no constant that they do not.
struct Model {
  struct Port {
    std::string name;
    TensorType type;
    std::optional<Quantization> quantization;
    TensorId tensor{};
  };

  explicit Model(const Graph& graph);

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Task> tasks;

  /// Of all the tasks. A constant that several have counts for each.
  int64_t constant_bytes() const;
};

/// The tasks that --task names, or all if it names none. Throws UserError for an unknown name.
std::vector<Task> select_tasks(std::vector<Task> tasks, std::span<const std::string> names);

/// The same model with its constants in memory, where a change to their files cannot reach them.
/// Throws UserError if one has changed already.
Model detached_from_files(Model model);

/// Gives back the memory that reading a task's constants from their file has taken.
void page_out_constants(const Task& task);

}  // namespace whet
