// Models in ONNX's text form, and what they compute.
#pragma once

#include <algorithm>
#include <cmath>

#include <onnx/defs/parser.h>

#include "seeds.h"
#include "testing.h"
#include "whet/frontend/model.h"
#include "whet/graph/tasks.h"
#include "whet/support/text.h"

namespace whet::onnx_text {

using testing::contains;

/// The text form cannot leave an input out, so there it is written as `none`.
inline void leave_out_inputs(onnx::GraphProto& graph) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    std::ranges::replace(*node.mutable_input(), "none", "");
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) {
        leave_out_inputs(*attribute.mutable_g());
      }
    }
  }
}

inline onnx::ModelProto model_of(const std::string& graph, int opset = 17) {
  const std::string text = fmt::format(
      R"(<ir_version: 8, opset_import: ["" : {}, "com.microsoft" : 1]> model {})", opset, graph);
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, text.c_str());
  ensure(status.IsOK(), status.ErrorMessage());
  leave_out_inputs(*model.mutable_graph());
  return model;
}

inline Graph graph_of(const onnx::ModelProto& model, const SizeBindings& sizes = {}) {
  return parse_model(testing::kept_as_seed(model.SerializeAsString(), "onnx"), {}, sizes);
}

inline Graph graph_of(const std::string& graph, const SizeBindings& sizes = {}) {
  return graph_of(model_of(graph), sizes);
}

inline std::vector<double> numbers_in(const Tensor& tensor) {
  std::vector<double> numbers;
  for (int64_t offset = 0; offset < tensor.size(); ++offset) {
    numbers.push_back(tensor.number(offset));
  }
  return numbers;
}

using Numbers = std::vector<double>;

/// The first output of a model with one input.
inline Numbers output_of(const Graph& graph, const Numbers& input) {
  const TensorType& type = graph.inputs().at(0).value.type;
  std::vector<Word> words;
  for (const double number : input) {
    words.push_back(literal(type.dtype, number)->literal);
  }
  const Tensor tensor = Tensor::of_words(type, words);
  return numbers_in(evaluate(graph, {&tensor, 1}).at(0));
}

/// Whether that is `expected`, to float32's rounding.
inline bool gives(const Graph& graph, const Numbers& input, const Numbers& expected) {
  const Numbers actual = output_of(graph, input);
  UNSCOPED_INFO(Catch::Detail::stringify(actual));
  return std::ranges::equal(actual, expected, [](double left, double right) {
    return std::abs(left - right) <= 1e-5 * (1 + std::abs(right));
  });
}

inline std::string task_names(const Graph& graph) {
  std::vector<std::string> names;
  std::ranges::transform(extract_tasks(graph), std::back_inserter(names), &Task::name);
  return join(names, " ");
}

}  // namespace whet::onnx_text
