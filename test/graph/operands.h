// Runs one operator on given tensors.
#pragma once

#include <optional>
#include <vector>

#include "whet/graph/operators.h"
#include "whet/support/random.h"

namespace whet::testing {

struct Given {
  Tensor tensor;
  std::optional<Quantization> quantization;
  bool constant = false;

  /// The element less its zero point, of a tensor that has only one.
  double centered(int64_t offset) const {
    const int64_t zero = quantization ? quantization->zero_points[0] : 0;
    return tensor.number(offset) - static_cast<double>(zero);
  }
};

inline Given floats(const Shape& shape, const std::vector<float>& values) {
  return {Tensor::of_floats(shape, values)};
}

/// Floats are small integers, so that sums are exact in any order.
inline Tensor random_elements(Random& random, const TensorType& type) {
  std::vector<Word> words(type.elements());
  for (Word& word : words) {
    word = type.dtype == DType::F32 ? word_of(static_cast<float>(random.between(-9, 9)))
                                    : random.between(std::max<int64_t>(min_of(type.dtype), -999),
                                                     std::min<int64_t>(max_of(type.dtype), 999));
  }
  return Tensor::of_words(type, words);
}

/// `call` has everything but the inputs.
inline Tensor result_of(std::string_view name, const std::vector<Given>& operands, Call call = {}) {
  Graph graph;
  std::vector<Tensor> inputs;
  for (const auto& [tensor, quantization, constant] : operands) {
    call.inputs.emplace_back(constant ? graph.constant(tensor, quantization)
                                      : graph.input("x", tensor.type(), quantization));
    if (!constant) {
      inputs.push_back(tensor);
    }
  }
  graph.output("y", apply(graph, name, call)[0]);
  return evaluate(graph, inputs)[0];
}

using Numbers = std::vector<double>;

inline Numbers numbers_in(const Tensor& tensor) {
  Numbers numbers(tensor.size());
  for (int64_t offset = 0; offset < tensor.size(); ++offset) {
    numbers[offset] = tensor.number(offset);
  }
  return numbers;
}

}  // namespace whet::testing
