// A whole graph by the reference evaluator.
#include "whet/workload/evaluate.h"

#include "whet/graph/graph.h"
#include "whet/support/error.h"
#include "whet/workload/sized.h"

namespace whet {

std::vector<Tensor> evaluate(const Graph& graph, std::span<const Tensor> inputs,
                             std::span<const int64_t> sizes) {
  ensure(inputs.size() == graph.inputs().size(), "a graph is given the wrong number of inputs");
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& port = graph.inputs()[i].value;
    ensure(inputs[i].type().bytes() == port.sizes().count().at(sizes) * size_of(port.dtype()),
           "an input has the wrong size");
  }
  std::vector<Tensor> tensors;
  auto input = inputs.begin();
  for (const Graph::Entry& entry : graph.entries()) {
    if (entry.stage) {
      tensors.push_back(evaluate(at_sizes(*entry.stage, sizes), tensors));
    } else {
      tensors.push_back(entry.constant ? *entry.constant : *input++);
    }
  }
  std::vector<Tensor> outputs;
  for (const Graph::Port& port : graph.outputs()) {
    const Tensor& result = tensors[static_cast<size_t>(port.value.tensor)];
    outputs.push_back(result.reshaped(port.value.sizes().at(sizes)));
  }
  return outputs;
}

}  // namespace whet
