#include "whet/deploy/model.h"

namespace whet {
namespace {

std::vector<Model::Port> ports_of(const std::vector<Graph::Port>& ports) {
  std::vector<Model::Port> own;
  own.reserve(ports.size());
  for (const auto& [name, value] : ports) {
    own.push_back({name, value.type, value.quantization, value.tensor});
  }
  return own;
}

}  // namespace

Model::Model(const Graph& graph)
    : inputs(ports_of(graph.inputs())),
      outputs(ports_of(graph.outputs())),
      tasks(extract_tasks(graph)) {}

}  // namespace whet
