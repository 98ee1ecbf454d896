// Reads and runs the files that TfliteWriter writes.
#pragma once

#include <string>
#include <vector>

#include "whet/frontend/model.h"
#include "whet/support/error.h"

namespace whet::testing {

using Tensors = std::vector<Tensor>;

inline Tensor floats(const Shape& shape, const std::vector<float>& values) {
  return Tensor::of_floats(shape, values);
}

inline Tensor integers(DType type, const Shape& shape, const std::vector<Word>& values) {
  return Tensor::of_words({type, shape}, values);
}

inline Graph parse(const std::string& file, const SizeBindings& sizes = {}) {
  return parse_model(file, ".", sizes);
}

/// Empty if the file is read.
inline std::string refusal_of(const std::string& file) {
  try {
    parse(file);
  } catch (const UserError& error) {
    return error.what();
  }
  return "";
}

/// Calls a model of one input and one output with each of `inputs` in turn, keeping its state.
inline Tensors stream(const std::string& file, const Tensors& inputs) {
  const Graph graph = parse(file);
  Tensors outputs;
  CallResult last;
  for (const Tensor& input : inputs) {
    last = evaluate_call(graph, {&input, 1}, {}, last.state);
    outputs.push_back(last.outputs.at(0));
  }
  return outputs;
}

}  // namespace whet::testing
