// Convolutions, channels last. Weights are output channels x window x input channels of a group.
#include "operators/convolution.h"

#include "operators/contraction.h"
#include "operators/families.h"
#include "operators/fused_activation.h"
#include "whet/support/error.h"

namespace whet {

Groups groups_of(const Call& call) {
  const Value& input = call.input(0);
  const Value& weights = call.input(1);
  const int64_t count = call.integer("groups");
  if (weights.rank() != std::ssize(spatial_shape(input)) + 2) {
    throw UserError("the weights are {}, but need as many dimensions as the input, {}",
                    to_string(weights.type), to_string(input.type));
  }
  if (count < 1 || count > max_elements || weights.shape()[0] % count != 0 ||
      weights.shape().back() * count != input.sizes().back().fixed()) {
    throw UserError(
        "the weights {} do not suit {} input channels with 'groups' {}\n"
        "  weights are output channels x window x input channels of one group",
        to_string(weights.type), input.sizes().back().fixed(), count);
  }
  return {.count = count, .inputs = weights.shape().back(), .outputs = weights.shape()[0] / count};
}

Value convolve(Graph& graph, const Call& call, const Value& weights, const Window& window,
               const Groups& groups, const std::function<Index(const Index&)>& channel_of) {
  const Value& input = call.input(0);
  const Shape channels = groups.output_axes();
  const auto first_channel_axis = std::ssize(window.axes) + 1;
  Shape reduction = window.sizes();
  if (groups.reduces_channels()) {
    reduction.push_back(groups.inputs);
  }
  const auto input_at = [&](const Indices& point, const Indices& tap) {
    const Index group = groups.count == 1 ? Index(0) : point[first_channel_axis];
    Indices indices = window.source(point, tap);
    indices.push_back((group * groups.inputs) + (groups.reduces_channels() ? tap.back() : 0));
    return indices;
  };
  const auto weights_at = [&](const Indices& point, Indices tap) {
    tap.insert(tap.begin(), flatten({point.begin() + first_channel_axis, point.end()}, channels));
    tap.resize(weights.rank());
    return tap;
  };
  const auto spread = [&](const Value& values) {
    if (values.shape()[0] == weights.shape()[0]) {
      return graph.reshape(values, channels);
    }
    return graph.compute(channels, [&](const Indices& point) {
      return values({channel_of(flatten(point, channels))});
    });
  };
  const Value result = contract(graph, call,
                                {.shape = window.result_shape(input.size(0), channels),
                                 .reduction = reduction,
                                 .input = input,
                                 .input_at = input_at,
                                 .weights = weights,
                                 .weights_at = weights_at,
                                 .channels = call.input(1).shape()[0],
                                 .spread = spread,
                                 .scales_in_float = input.dtype() == DType::U8});
  return graph.reshape(result, window.result_shape(input.size(0), {weights.shape()[0]}));
}

namespace {

std::vector<Value> define_conv(Graph& graph, const Call& call) {
  const Groups groups = groups_of(call);
  const Window window = window_of(call, spatial_shape(call.input(1)).fixed());
  return {convolve(graph, call, centered_weights(graph, call), window, groups, std::identity{})};
}

}  // namespace

std::vector<Operator> convolution_operators() {
  const AttributeSpec groups{
      .name = "groups",
      .fallback = int64_t{1},
      .meaning = "Channels mix only within a group. One for each input channel is depthwise."};
  const AttributeSpec output_padding{.name = "output_padding",
                                     .fallback = Shape{0},
                                     .meaning = "Extra elements at the end of each dimension."};
  const AttributeSpec output_size{.name = "output_size",
                                  .fallback = Shape{0},
                                  .meaning = "The result's spatial sizes, where they are not 0."};
  return {
      {.name = "conv",
       .inputs = {"input", "weights", "bias?"},
       .attributes = window_attributes({groups, activation_attribute(), wrap_sums_attribute()}),
       .summary = "A convolution in 1 to 3 dimensions, channels last. Weights are output channels "
                  "x window x input channels of one group.",
       .define = define_conv,
       .quantized = integer_contraction(0),
       .halves = Halves::Multiplied},
      {.name = "conv_transpose",
       .inputs = {"input", "weights", "bias?"},
       .attributes = window_attributes(
           {output_padding, output_size, groups, activation_attribute(), wrap_sums_attribute()}),
       .summary = "A transposed convolution, laid out like `conv`. Its padding crops the result.",
       .define = define_conv_transpose,
       .quantized = integer_contraction(0),
       .halves = Halves::Multiplied},
  };
}

}  // namespace whet
