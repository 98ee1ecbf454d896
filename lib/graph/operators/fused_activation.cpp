#include "operators/fused_activation.h"

#include <cmath>
#include <map>

namespace whet {
namespace {

const std::map<std::string, Activation>& activations() {
  static const std::map<std::string, Activation> by_name = {
      {"none", {}},
      {"relu", {.low = 0}},
      {"relu6", {.low = 0, .high = 6}},
      {"relu_n1_to_1", {.low = -1, .high = 1}},
  };
  return by_name;
}

}  // namespace

Expr Activation::of_real(Graph& graph, const Expr& real) const {
  const Expr raised = std::isinf(low) ? real : max(real, graph.scalar(real->type, low));
  return std::isinf(high) ? raised : min(raised, graph.scalar(real->type, high));
}

Expr Activation::of_stored(Graph& graph, const Expr& stored, const Encoding& encoding) const {
  const Expr least = graph.scalar(encoding.dtype, static_cast<double>(encoding.nearest(low)));
  const Expr most = graph.scalar(encoding.dtype, static_cast<double>(encoding.nearest(high)));
  return clamp(stored, least, most);
}

Value Activation::of(Graph& graph, const Value& value) const {
  if (*this == Activation{}) {
    return value;
  }
  Value result = graph.compute(value.sizes(), [&](const Indices& point) {
    return value.quantization ? of_stored(graph, value(point), encoding_of(value))
                              : of_real(graph, value(point));
  });
  result.quantization = value.quantization;
  return result;
}

AttributeSpec activation_attribute() {
  AttributeSpec spec{.name = "activation",
                     .fallback = std::string("none"),
                     .meaning = "A clamp applied to the result."};
  for (const auto& [name, bounds] : activations()) {
    spec.choices.push_back(name);
  }
  return spec;
}

Activation activation_of(const Call& call) {
  return call.attributes.contains("activation") ? activations().at(call.text("activation"))
                                                : Activation{};
}

}  // namespace whet
