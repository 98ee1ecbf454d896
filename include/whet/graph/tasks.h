// A graph, cut into the pieces that are tuned and compiled one by one.
#pragma once

#include <functional>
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
  /// The places among the model's own tasks of those that this one computes, the main one first.
  std::vector<size_t> origins;
  /// The kind of the last alternative that has rewritten it. Empty for a model's own task.
  std::string alternative;
};

/// A stage with the number that others read its result by.
struct NamedStage {
  TensorId tensor{};
  Stage stage;
};

/// The task, as yet without a name, that computes the stages in order. The last is its output.
/// `constant_of` gives null for a tensor that arrives at run time.
Task task_of(std::vector<NamedStage> stages,
             const std::function<const Tensor*(TensorId)>& constant_of);

int64_t constant_bytes(const Task& task);

/// The tasks in an order in which they can run. Every command gets its tasks from here.
std::vector<Task> extract_tasks(const Graph& graph);

}  // namespace whet
