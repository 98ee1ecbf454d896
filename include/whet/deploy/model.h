#pragma once

#include <optional>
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
};

}  // namespace whet
