#include "whet/graph/tasks.h"

#include "fusion.h"
#include "whet/support/error.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

/// The workload's tensors are numbered by first use, whatever the graph calls them.
Task task_of(const Graph& graph, Group group) {
  Task task{.output = group.stages.rbegin()->first};
  std::map<TensorId, TensorId> numbers;
  const auto number = [&](TensorId tensor) {
    return numbers.emplace(tensor, static_cast<TensorId>(numbers.size())).second;
  };

  for (auto& [name, stage] : group.stages) {
    stage = canonical_form(stage);
    for (const Expr& read : loads_in(stage.body)) {
      const TensorId tensor = read->access.tensor;
      if (group.stages.contains(tensor) || !number(tensor)) {
        continue;
      }
      const Graph::Entry& entry = graph[tensor];
      const TensorType flat{entry.type.dtype, {entry.type.elements()}};
      task.workload.parameters.push_back({flat, entry.constant.has_value()});
      if (entry.constant) {
        task.constants.push_back(entry.constant->reshaped(flat.shape));
      } else {
        task.inputs.push_back(tensor);
      }
    }
  }

  for (auto& [name, stage] : group.stages) {
    number(name);
    stage.body = rewrite(stage.body, [&](const Expr& node) {
      if (node->op != Op::Load) {
        return node;
      }
      Access access = node->access;
      access.tensor = numbers.at(access.tensor);
      return load(node->type, std::move(access));
    });
    task.workload.stages.push_back(std::move(stage));
  }
  task.key = key_of(task.workload, task.constants);
  return task;
}

}  // namespace

int64_t constant_bytes(const Task& task) {
  int64_t bytes = 0;
  for (const Tensor& constant : task.constants) {
    bytes += constant.type().bytes();
  }
  return bytes;
}

std::vector<Task> extract_tasks(const Graph& graph) {
  std::vector<Task> tasks;
  for (Group& group : fuse(graph)) {
    const std::string name =
        fmt::format("{}_{}", graph.operations()[group.operation], tasks.size());
    tasks.push_back(task_of(graph, std::move(group)));
    tasks.back().name = name;
  }
  return tasks;
}

}  // namespace whet
