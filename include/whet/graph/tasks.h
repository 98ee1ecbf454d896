// A graph, cut into the pieces that are tuned and compiled one by one.
#pragma once

#include <string>
#include <vector>

#include "whet/graph/graph.h"

namespace whet {

struct Task {
  std::string name;  ///< The kind of its main operation and its place in the model, as "conv_3".
  Workload workload;
  WorkloadKey key;
  std::vector<Tensor> constants;  ///< The values of the constant parameters, in order.
  std::vector<TensorId> inputs;   ///< The graph's tensors for the other parameters, in order.
  TensorId output{};
};

int64_t constant_bytes(const Task& task);

/// The tasks in an order in which they can run. Every command gets its tasks from here.
std::vector<Task> extract_tasks(const Graph& graph);

}  // namespace whet
