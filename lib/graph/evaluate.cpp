// A whole graph by the reference evaluator.
#include "whet/workload/evaluate.h"

#include "whet/graph/graph.h"
#include "whet/support/error.h"
#include "whet/workload/sized.h"

namespace whet {

CallResult evaluate_call(const Graph& graph, std::span<const Tensor> inputs,
                         std::span<const int64_t> sizes, std::span<const Tensor> state) {
  ensure(inputs.size() == graph.inputs().size(), "a graph is given the wrong number of inputs");
  Walk walk{.run = {sizes.begin(), sizes.end()}};
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& port = graph.inputs()[i].value;
    ensure(inputs[i].type().bytes() == port.sizes().count().at(sizes) * size_of(port.dtype()),
           "an input has the wrong size");
    walk.alive.emplace(port.tensor, inputs[i]);
  }
  std::vector<std::vector<TensorId>> sections(graph.flow().junctions.size() + 1);
  for (int32_t number = 0; const Graph::Entry& entry : graph.entries()) {
    const auto tensor = static_cast<TensorId>(number++);
    if (entry.stage) {
      sections[entry.section].push_back(tensor);
    }
  }
  const auto value_of = [&](TensorId tensor) -> const Tensor& {
    const std::optional<Tensor>& constant = graph[tensor].constant;
    return constant ? *constant : walk.alive.at(tensor);
  };
  const auto compute = [&](size_t section) {
    for (const TensorId tensor : sections[section]) {
      walk.alive.insert_or_assign(tensor,
                                  evaluate(at_sizes(*graph[tensor].stage, walk.run), value_of));
    }
  };
  CallResult result{.state = follow(graph.flow(), graph.size_table(), state, walk, {compute})};
  for (const Graph::Port& port : graph.outputs()) {
    result.outputs.push_back(value_of(port.value.tensor).reshaped(port.value.sizes().at(walk.run)));
  }
  return result;
}

}  // namespace whet
