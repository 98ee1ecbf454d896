#include "onnx/patterns.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "onnx/rules.h"
#include "whet/support/error.h"

namespace whet::onnx {
namespace {

using Numbers = std::vector<double>;

bool is(const Node* node, std::string_view type, size_t inputs) {
  return node != nullptr && node->type == type && node->inputs.size() == inputs &&
         node->outputs.size() == 1;
}

/// The value for each channel of a float constant that varies along no other dimension.
std::optional<Numbers> per_channel(const std::optional<Tensor>& tensor, int rank,
                                   int64_t channels) {
  if (!tensor || tensor->dtype() != DType::F32 || std::ssize(tensor->shape()) > rank) {
    return std::nullopt;
  }
  const int64_t axis = std::ssize(tensor->shape()) - (rank - 1);
  if (tensor->size() != 1 &&
      (axis < 0 || tensor->size() != channels || tensor->shape()[axis] != channels)) {
    return std::nullopt;
  }
  Numbers numbers(channels);
  for (int64_t channel = 0; channel < channels; ++channel) {
    numbers[channel] = tensor->number(channel % tensor->size());
  }
  return numbers;
}

std::optional<ChannelAffine> batch_norm_affine(const Site& site, int64_t channels) {
  const double epsilon = batch_norm_epsilon(site);
  site.refuse_unread();
  std::array<Numbers, 4> parts;
  for (size_t part = 0; part < parts.size(); ++part) {
    const std::optional<Tensor> tensor = site.scope.constant_of(site.node.inputs[part + 1]);
    const std::optional<Numbers> numbers = per_channel(tensor, 2, channels);
    if (!numbers || tensor->shape() != Shape{channels}) {
      return std::nullopt;
    }
    parts[part] = *numbers;
  }
  auto& [scales, shifts, means, variances] = parts;
  for (int64_t channel = 0; channel < channels; ++channel) {
    scales[channel] /= std::sqrt(variances[channel] + epsilon);
    shifts[channel] -= means[channel] * scales[channel];
  }
  return ChannelAffine{scales, shifts};
}

/// What `node` does to its input `name`, if that is affine in each channel.
std::optional<ChannelAffine> affine_of(Scope& scope, const Node* node, const std::string& name,
                                       int rank, int64_t channels) {
  if (is(node, "BatchNormalization", 5) && node->inputs[0] == name) {
    return in_context(node->description(),
                      [&] { return batch_norm_affine({scope, *node}, channels); });
  }
  if ((!is(node, "Mul", 2) && !is(node, "Add", 2)) || !node->attributes.empty()) {
    return std::nullopt;
  }
  const std::string& other = node->inputs[node->inputs[0] == name ? 1 : 0];
  const std::optional<Numbers> numbers = per_channel(scope.constant_of(other), rank, channels);
  if (!numbers) {
    return std::nullopt;
  }
  return node->type == "Mul" ? ChannelAffine{*numbers, Numbers(channels, 0)}
                             : ChannelAffine{Numbers(channels, 1), *numbers};
}

bool is_finite(const Numbers& numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

std::optional<double> single_float(Scope& scope, const std::string& name) {
  const std::optional<Tensor> tensor = scope.constant_of(name);
  const bool single =
      tensor && tensor->dtype() == DType::F32 && tensor->size() == 1 && tensor->shape().size() <= 1;
  return single ? std::optional(tensor->number(0)) : std::nullopt;
}

/// The axes of a ReduceMean of `input` that keeps its dimensions; empty if it is anything else.
Integers mean_axes(Scope& scope, const Node* node, const std::string& input) {
  if ((!is(node, "ReduceMean", 1) && !is(node, "ReduceMean", 2)) || node->inputs[0] != input) {
    return {};
  }
  Site mean{scope, *node, Inputs(2)};
  if (node->inputs.size() == 2 && !node->inputs[1].empty()) {
    mean.inputs[1] = scope.value_of(node->inputs[1]);
  }
  return mean.flag("keepdims", true) ? mean.list("axes", 1) : Integers{};
}

bool is_square_of(Scope& scope, const Node* node, const std::string& input) {
  return (is(node, "Pow", 2) && node->inputs[0] == input &&
          single_float(scope, node->inputs[1]) == 2) ||
         (is(node, "Mul", 2) && node->inputs == std::vector{input, input});
}

bool commutes_with_quantization(const Node& node) {
  constexpr std::array types = {"Relu",    "Clip",    "Identity",  "Reshape",  "Flatten",
                                "Squeeze", "MaxPool", "Unsqueeze", "Transpose"};
  return std::ranges::count(types, node.type) > 0 && node.outputs.size() == 1;
}

}  // namespace

ChannelAffine affine_after(const Site& site, int rank, int64_t channels) {
  ChannelAffine whole{Numbers(channels, 1), Numbers(channels, 0)};
  for (const Node* last = &site.node; last->outputs.size() == 1;) {
    const Node* next = site.scope.sole_reader_of(last->outputs[0]);
    const std::optional<ChannelAffine> step =
        affine_of(site.scope, next, last->outputs[0], rank, channels);
    if (!step || !is_finite(step->scales) || !is_finite(step->shifts)) {
      break;
    }
    for (int64_t channel = 0; channel < channels; ++channel) {
      whole.scales[channel] *= step->scales[channel];
      whole.shifts[channel] =
          (whole.shifts[channel] * step->scales[channel]) + step->shifts[channel];
    }
    whole.nodes.push_back(next);
    last = next;
  }
  return whole;
}

Value scaled_weights(Graph& graph, const Tensor& weights, const ChannelAffine& affine) {
  const TensorType type{DType::F32, weights.shape()};
  const int64_t channel_size = type.elements() / std::ssize(affine.scales);
  const DType stored = weights.dtype();
  const char* source = weights.bytes().data();
  std::string scaled(type.bytes(), '\0');
  char* result = scaled.data();
  int64_t offset = 0;
  for (const double scale : affine.scales) {
    for (const int64_t end = offset + channel_size; offset < end; ++offset) {
      const float weight = float_of(read_word(source, stored, offset), stored);
      write_word(result, DType::F32, offset, word_of(static_cast<float>(weight * scale)));
    }
  }
  weights.shared_bytes().page_out();
  return graph.constant({type, std::move(scaled)});
}

Value shifted_bias(Graph& graph, const std::optional<Tensor>& bias, const ChannelAffine& affine) {
  std::vector<float> shifted;
  for (int64_t channel = 0; channel < std::ssize(affine.scales); ++channel) {
    const double own = bias ? bias->number(channel) : 0;
    shifted.push_back(static_cast<float>((own * affine.scales[channel]) + affine.shifts[channel]));
  }
  return graph.constant(Tensor::of_floats({std::ssize(shifted)}, shifted));
}

std::optional<Value> as_layer_norm(const Site& site) {
  Scope& scope = site.scope;
  // The producer of one of a node's inputs, or null.
  const auto before = [&](const Node* node, size_t input) -> const Node* {
    const bool exists = node != nullptr && input < node->inputs.size();
    return exists ? scope.producer_of(node->inputs[input]) : nullptr;
  };
  const Node* deviation = before(&site.node, 0);
  const Node* root = before(&site.node, 1);
  const Node* padded = before(root, 0);
  const Node* variance = before(padded, 0);
  const Node* square = before(variance, 0);
  if (!is(deviation, "Sub", 2) || !is(root, "Sqrt", 1) || !is(padded, "Add", 2) ||
      !is_square_of(scope, square, deviation->outputs[0])) {
    return std::nullopt;
  }
  const Integers axes = mean_axes(scope, before(deviation, 1), deviation->inputs[0]);
  const std::optional<double> epsilon = single_float(scope, padded->inputs[1]);
  if (axes.empty() || axes != mean_axes(scope, variance, square->outputs[0]) || !epsilon) {
    return std::nullopt;
  }
  return site.apply("layer_norm", {site.real(scope.value_of(deviation->inputs[0]))},
                    {{"axes", axes}, {"epsilon", *epsilon}});
}

bool feeds_approximation(const Scope& scope, const Node& node) {
  const Node* reader = scope.sole_reader_of(node.outputs.at(0));
  if (is(reader, "Add", 2)) {
    reader = scope.sole_reader_of(reader->outputs[0]);
  }
  return is(reader, "Erf", 1) || is(reader, "Softmax", 1);
}

std::optional<Quantization> quantization_of(const Tensor& scale,
                                            const std::optional<Tensor>& zero_point, int64_t axis) {
  const auto fits = [](const Tensor& tensor, int64_t count) {
    return tensor.shape().size() <= 1 && (tensor.size() == 1 || tensor.size() == count);
  };
  const int64_t count = std::max(scale.size(), zero_point ? zero_point->size() : 0);
  if (scale.dtype() != DType::F32 || count == 0 || !fits(scale, count) ||
      (zero_point && !fits(*zero_point, count))) {
    return std::nullopt;
  }
  Quantization quantization{.axis = count > 1 ? static_cast<int>(axis) : 0};
  for (int64_t index = 0; index < count; ++index) {
    quantization.scales.push_back(float_of(scale.word(index % scale.size())));
    quantization.zero_points.push_back(zero_point ? zero_point->word(index % zero_point->size())
                                                  : 0);
  }
  const auto is_usable = [](float step) { return step > 0 && std::isfinite(step); };
  return std::ranges::all_of(quantization.scales, is_usable) ? std::optional(quantization)
                                                             : std::nullopt;
}

Precision precision_of(const Site& quantize) {
  constexpr int64_t of_the_scale = 0;
  constexpr int64_t first_opset_with_precision = 23;
  // By ONNX's codes of types. float64 is float32 here, as it is in constants.
  static const std::map<int64_t, Precision> precisions = {{1, Precision::Single},
                                                          {10, Precision::Half},
                                                          {11, Precision::Single},
                                                          {16, Precision::Bfloat}};
  const int64_t code = quantize.integer("precision", of_the_scale);
  if (code == of_the_scale) {
    const bool is_half = quantize.opset >= first_opset_with_precision &&
                         quantize.node.inputs.size() > 1 &&
                         quantize.scope.is_half(quantize.node.inputs[1]);
    return is_half ? Precision::Half : Precision::Single;
  }
  if (!precisions.contains(code)) {
    throw UserError(
        "the precision of QuantizeLinear must be a float type of 16 bits or more, not the type {}",
        code);
  }
  return precisions.at(code);
}

std::optional<QuantizedType> destination_of(Scope& scope, const Node& node) {
  constexpr int most_steps = 8;
  const Node* reader = &node;
  for (int step = 0; step == 0 || (step < most_steps && commutes_with_quantization(*reader));
       ++step) {
    const std::string& name = reader->outputs.at(0);
    reader = scope.sole_reader_of(name);
    if (reader == nullptr || reader->inputs[0] != name) {
      return std::nullopt;
    }
  }
  if (!is(reader, "QuantizeLinear", 3) && !is(reader, "com.microsoft.QuantizeLinear", 3)) {
    return std::nullopt;
  }
  const std::optional<Tensor> scale = scope.constant_of(reader->inputs[1]);
  const std::optional<Tensor> zero_point = scope.constant_of(reader->inputs[2]);
  if (!scale || !zero_point || precision_of({scope, *reader}) != Precision::Single ||
      (zero_point->dtype() != DType::I8 && zero_point->dtype() != DType::U8)) {
    return std::nullopt;
  }
  const std::optional<Quantization> quantization = quantization_of(*scale, zero_point, 0);
  if (!quantization || quantization->per_axis()) {
    return std::nullopt;
  }
  return QuantizedType{zero_point->dtype(), *quantization};
}

}  // namespace whet::onnx
