// Convolutions, products, pools and softmax.
#include <algorithm>
#include <numeric>

#include "tflite/node.h"

namespace whet::tflite {
namespace {

using namespace format;

template <typename Options>
Attributes window_attributes(const Options& options) {
  if (options.padding() != Padding::SAME && options.padding() != Padding::VALID) {
    throw UserError("the padding {} is unknown", static_cast<int>(options.padding()));
  }
  Attributes attributes = {
      {"padding", std::string(options.padding() == Padding::SAME ? "same" : "valid")},
      {"strides", Integers{options.stride_h(), options.stride_w()}},
      {"activation", activation_name(options.activation())}};
  if constexpr (requires { options.dilation_h(); }) {
    attributes["dilations"] = Integers{options.dilation_h(), options.dilation_w()};
  }
  return attributes;
}

const Value& input_of_rank(const Node& node, size_t index, int rank) {
  if (node.input(index).rank() != rank) {
    throw UserError("its input {} is {}, but must have {} dimensions", index,
                    to_string(node.input(index).type), rank);
  }
  return node.input(index);
}

Value weights_of(const Node& node, int rank) {
  return signed_if_hybrid(node, input_of_rank(node, 1, rank));
}

/// With int16 activations, the bias's type is that of the sums. So one is spelled out where the
/// options ask for 32 bits.
template <typename Options>
std::optional<Value> bias_of(const Node& node, size_t index, int64_t channels) {
  if (node.optional_input(index) || node.output_dtype() != DType::I16 ||
      node.options<Options>().bias_type() != ElementType::INT32) {
    return node.optional_input(index);
  }
  return node.graph().constant(
      whet::Tensor::of_words({DType::I32, {channels}}, Integers(channels)));
}

Values convolve(const Node& node, const Value& weights, Attributes attributes) {
  const Value& input = input_of_rank(node, 0, weights.rank());
  attributes["groups"] =
      input.sizes().back().fixed() / std::max<int64_t>(weights.shape().back(), 1);
  return {node.compute("conv",
                       {input, weights, bias_of<Conv2DOptions>(node, 2, weights.shape()[0])},
                       std::move(attributes))};
}

Values conv_2d(const Node& node) {
  return convolve(node, weights_of(node, 4), window_attributes(node.options<Conv2DOptions>()));
}

Values depthwise_conv_2d(const Node& node) {
  return convolve(node, Graph::transpose(weights_of(node, 4), Integers{3, 1, 2, 0}),
                  window_attributes(node.options<DepthwiseConv2DOptions>()));
}

Attributes volume_attributes(const Node& node) {
  const auto& options = node.options<Conv3DOptions>();
  Attributes attributes = window_attributes(options);
  attributes["strides"] = Integers{options.stride_d(), options.stride_h(), options.stride_w()};
  attributes["dilations"] =
      Integers{options.dilation_d(), options.dilation_h(), options.dilation_w()};
  return attributes;
}

Values conv_3d(const Node& node) {
  return convolve(node, Graph::transpose(weights_of(node, 5), Integers{4, 0, 1, 2, 3}),
                  volume_attributes(node));
}

/// The inputs are the result's shape, the weights, the input and the bias.
Values convolve_transposed(const Node& node, const Value& weights, Attributes attributes) {
  const Value& input = input_of_rank(node, 2, weights.rank());
  const Sizes shape = node.sizes(0);
  if (std::ssize(shape) != input.rank() || std::ranges::min(shape.most()) < 1) {
    throw UserError("the result cannot have the shape {}", to_string(shape));
  }
  attributes["output_size"] = Sizes(shape.begin() + 1, shape.end() - 1);
  return {node.compute("conv_transpose",
                       {input, weights, bias_of<TransposeConvOptions>(node, 3, weights.shape()[0])},
                       std::move(attributes))};
}

Values transpose_conv(const Node& node) {
  return convolve_transposed(node, weights_of(node, 4),
                             window_attributes(node.options<TransposeConvOptions>()));
}

Values conv_3d_transpose(const Node& node) {
  return convolve_transposed(node, Graph::transpose(weights_of(node, 5), Integers{3, 0, 1, 2, 4}),
                             volume_attributes(node));
}

Values fully_connected(const Node& node) {
  const auto& options = node.options<FullyConnectedOptions>();
  if (options.weights_format() != 0) {
    throw UserError("shuffled weights are not supported");
  }
  const Value weights = weights_of(node, 2);
  Value input = node.input(0);
  if (!options.keep_dimensions()) {
    input = node.step("reshape", {input}, {{"shape", Integers{-1, weights.shape()[1]}}});
  }
  std::optional<Value> bias = bias_of<FullyConnectedOptions>(node, 2, weights.shape()[0]);
  if (bias) {
    bias = node.graph().reshape(*bias, {bias->type.elements()});
  }
  return {node.compute("dense", {input, weights, bias},
                       {{"activation", activation_name(options.activation())}})};
}

Values batch_matmul(const Node& node) {
  const auto operand = [&](size_t index, bool transposed) {
    const Value& value = input_of_rank(node, index, std::max(node.input(index).rank(), 2));
    Integers order(value.rank());
    std::iota(order.begin(), order.end(), 0);
    std::reverse(order.end() - (transposed ? 2 : 0), order.end());
    return Graph::transpose(value, order);
  };
  const auto& options = node.options<BatchMatMulOptions>();
  return {node.compute(
      "matmul", {operand(0, options.transpose_left()), operand(1, options.transpose_right())})};
}

Translation pool(const char* name) {
  return [name](const Node& node) {
    const auto& options = node.options<Pool2DOptions>();
    Attributes attributes = window_attributes(options);
    attributes["window"] = Integers{options.window_h(), options.window_w()};
    return node.move(name, {input_of_rank(node, 0, 4)}, std::move(attributes));
  };
}

Values softmax(const Node& node) {
  return {node.compute("softmax", {node.input(0)},
                       {{"beta", double{node.options<SoftmaxOptions>().beta()}}})};
}

}  // namespace

Value signed_if_hybrid(const Node& node, const Value& weights) {
  if (node.output_dtype() != DType::F32 || weights.dtype() != DType::U8 || !weights.quantization) {
    return weights;
  }
  Value stored = node.step("cast", {stored_values(weights)}, {{"to", std::string("int8")}});
  stored.quantization = weights.quantization;
  std::ranges::fill(stored.quantization->zero_points, 0);
  return stored;
}

Translations layer_translations() {
  using enum Builtin;
  return {
      {AVERAGE_POOL_2D, pool("average_pool")},
      {BATCH_MATMUL, batch_matmul},
      {CONV_2D, conv_2d},
      {CONV_3D, conv_3d},
      {CONV_3D_TRANSPOSE, conv_3d_transpose},
      {DEPTHWISE_CONV_2D, depthwise_conv_2d},
      {FULLY_CONNECTED, fully_connected},
      {MAX_POOL_2D, pool("max_pool")},
      {SOFTMAX, softmax},
      {TRANSPOSE_CONV, transpose_conv},
  };
}

}  // namespace whet::tflite
