// The transposed convolution, in two ways: phase by phase, or tap by tap.
#include <algorithm>

#include "operators/contraction.h"
#include "operators/convolution.h"
#include "operators/fused_activation.h"
#include "operators/movement.h"
#include "whet/support/arithmetic.h"
#include "whet/support/error.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

/// The axes of a transposed convolution. Input i and tap k meet in the output
/// `i * stride + k * dilation - before`.
std::vector<WindowAxis> transposed_axes(const Call& call) {
  std::vector<WindowAxis> axes = window_axes(call, spatial_shape(call.input(1)).fixed());
  const Shape extra = each_of(call, "output_padding", axes.size(), 0);
  Sizes wanted = call.sizes("output_size");
  if (wanted.are_fixed() || wanted.size() != axes.size()) {
    wanted = each_of(call, "output_size", axes.size(), 0);
  }
  for (size_t dimension = 0; dimension < axes.size(); ++dimension) {
    WindowAxis& axis = axes[dimension];
    const Size full = ((axis.input - 1) * axis.stride) + axis.span() + extra[dimension];
    if (call.text("padding") == "valid") {
      axis.output = wanted[dimension] != 0 ? wanted[dimension] : full - axis.before - axis.after;
    } else {
      axis.output = wanted[dimension] != 0 ? wanted[dimension] : axis.input * axis.stride;
      share_padding(call, larger_of(full - axis.output, 0), axis);
    }
    if (axis.output.least() < 1 || axis.output.most() > max_elements) {
      throw UserError("the result would have the size {}", to_string(axis.output));
    }
  }
  return axes;
}

/// Outputs that are a stride apart use the same taps. So each place within a stride, a phase, is an
/// ordinary convolution with a smaller window, and all phases together are one with more channels.
Window phase_window(const std::vector<WindowAxis>& axes) {
  Window window;
  for (const WindowAxis& axis : axes) {
    const int64_t size = ceil_div(axis.span(), axis.stride);
    const Size first = axis.before / axis.stride;
    const Size last = (axis.before + axis.output - 1) / axis.stride;
    window.axes.push_back({.input = axis.input,
                           .size = size,
                           .before = size - 1 - first,
                           .output = last - first + 1});
  }
  return window;
}

/// The weights of that convolution, whose channels are `channels`: groups x phases x outputs.
Value phase_weights(Graph& graph, const Value& weights, const std::vector<WindowAxis>& axes,
                    const Shape& channels) {
  const Shape sizes = phase_window(axes).sizes();
  Shape shape{element_count(channels)};
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  shape.push_back(weights.shape().back());
  const auto weight = [&](Indices point) {
    const Indices channel = unflatten(point[0], channels);
    point[0] = (channel[0] * channels.back()) + channel.back();
    Expr on_a_tap = literal(DType::Bool, 1);
    for (size_t dimension = 1; dimension <= axes.size(); ++dimension) {
      const WindowAxis& axis = axes[dimension - 1];
      const Index place =
          channel[dimension] + ((sizes[dimension - 1] - 1 - point[dimension]) * axis.stride);
      point[dimension] = place / axis.dilation;
      on_a_tap = on_a_tap & equal(position(place % axis.dilation), 0);
    }
    const Expr zero = literal(weights.dtype(), 0);
    return select(on_a_tap, weights.padded(point, zero), zero);
  };
  return graph.compute(shape, weight, Ordering::RowMajor);
}

/// Moves each phase out of the channels, to just after its dimension, where it costs no division.
Value interleave(Graph& graph, const Value& phases, const Shape& channels) {
  const int last = phases.rank() - 1;
  Sizes merged = phases.sizes();
  Sizes spread{merged[0]};
  for (int dimension = 1; dimension < last; ++dimension) {
    spread.insert(spread.end(), {merged[dimension], channels[dimension]});
    merged[dimension] = merged[dimension] * channels[dimension];
  }
  spread.insert(spread.end(), {channels[0], channels.back()});
  merged.back() = channels[0] * channels.back();
  const auto element = [&](const Indices& point) {
    Indices source{point[0]};
    Indices channel{point.end()[-2]};
    for (size_t axis = 1; axis + 2 < point.size(); axis += 2) {
      source.push_back(point[axis]);
      channel.push_back(point[axis + 1]);
    }
    channel.push_back(point.back());
    source.push_back(flatten(channel, channels));
    return phases(source);
  };
  return graph.reshape(graph.compute(spread, element, Ordering::RowMajor), merged);
}

/// Whether one of the zeros that fill out the phases' weights meets an input in some result.
bool has_zero_taps(const WindowAxis& axis) {
  for (int64_t place = 0; place < ceil_div(axis.span(), axis.stride) * axis.stride; ++place) {
    const bool is_tap = place < axis.span() && place % axis.dilation == 0;
    const int64_t first = std::max<int64_t>(ceil_div(axis.before.fixed() - place, axis.stride), 0);
    const int64_t last = ((axis.before + axis.output - 1 - place) / axis.stride).most();
    if (!is_tap && first <= std::min(last, axis.input.most() - 1)) {
      return true;
    }
  }
  return false;
}

/// Whether a value is known to hold no NaN or infinity: it is integers, perhaps dequantized.
bool is_finite(const Graph& graph, const Value& value) {
  const auto keeps_finite = [&](const Expr& node) {
    if (node->op == Op::Load) {
      return !is_float(node->type) || graph[node->access.tensor].constant.has_value();
    }
    return node->type == DType::F32 &&
           (node->op == Op::Cast || node->op == Op::Sub || node->op == Op::Mul);
  };
  const Graph::Entry& entry = graph[value.tensor];
  return !is_float(value.dtype()) ||
         (entry.stage && std::ranges::all_of(post_order(entry.stage->body), keeps_finite));
}

/// What each input position gives through each tap: batch x positions x window x channels.
Value tap_products(Graph& graph, const Call& call, const Groups& groups) {
  const Value& input = call.input(0);
  const Value& weights = call.input(1);
  const int channel_axis = input.rank() - 1;
  const Shape window = spatial_shape(weights).fixed();
  const int64_t taps = element_count(window);
  const Value rows = graph.reshape(weights, {groups.count, groups.outputs, taps, groups.inputs});
  const Value arranged = graph.compute(
      {taps, groups.count, groups.outputs, groups.inputs},
      [&](const Indices& at) { return rows({at[1], at[2], at[0], at[3]}); }, Ordering::RowMajor);

  Sizes shape = input.sizes();
  shape.pop_back();
  shape.insert(shape.end(), {taps, groups.count, groups.outputs});
  const auto product = [&](const Indices& point, const Indices& inner) {
    const Index& group = point.end()[-2];
    Indices source(point.begin(), point.begin() + channel_axis);
    source.push_back((group * groups.inputs) + inner[0]);
    return cast(DType::F32, input(source)) *
           cast(DType::F32, arranged({point[channel_axis], group, point.back(), inner[0]}));
  };
  const Value products =
      graph.reduce(shape, {groups.inputs}, Reducer::Sum, product, Ordering::RowMajor);
  shape.resize(channel_axis);
  shape.insert(shape.end(), window.begin(), window.end());
  shape.push_back(weights.size(0));
  return graph.reshape(products, shape);
}

/// Adds up the products that land on each result, which has each phase after its dimension.
Value overlap_and_add(Graph& graph, const Value& products, const std::vector<WindowAxis>& axes) {
  const Window window = phase_window(axes);
  Sizes spread{products.size(0)};
  for (size_t dimension = 0; dimension < axes.size(); ++dimension) {
    spread.insert(spread.end(), {window.axes[dimension].output, axes[dimension].stride});
  }
  spread.push_back(products.sizes().back());
  const auto term = [&](const Indices& point, const Indices& back) {
    Indices source(products.rank());
    source.front() = point.front();
    source.back() = point.back();
    Expr on_a_tap = literal(DType::Bool, 1);
    for (size_t dimension = 0; dimension < axes.size(); ++dimension) {
      const WindowAxis& axis = axes[dimension];
      const Index& step = point[1 + (2 * dimension)];
      const Index place = point[2 + (2 * dimension)] + (back[dimension] * axis.stride);
      source[1 + dimension] = step + (axis.before / axis.stride).index() - back[dimension];
      source[1 + axes.size() + dimension] = place / axis.dilation;
      on_a_tap = on_a_tap & equal(position(place % axis.dilation), 0);
    }
    const Expr zero = literal(DType::F32, 0);
    return select(on_a_tap, products.padded(source, zero), zero);
  };
  return graph.reduce(spread, window.sizes(), Reducer::Sum, term, Ordering::RowMajor);
}

/// The uncropped result in floats, with no product that the definition lacks. A zero tap would
/// turn an infinite input into NaN, and carry NaN to results that it is no part of.
Value transposed_by_taps(Graph& graph, const Call& call, const std::vector<WindowAxis>& axes) {
  const Value products = tap_products(graph, call, groups_of(call));
  graph.begin("overlap_add");
  const Value sums = overlap_and_add(graph, products, axes);
  const TensorType bias_type = {DType::F32, {sums.type.shape.back()}};
  if (call.has_input(2) && call.input(2).type != bias_type) {
    throw UserError("the bias is {}, but must be {}", to_string(call.input(2).type),
                    to_string(bias_type));
  }
  const Value result = graph.compute(sums.sizes(), [&](const Indices& at) {
    return activation_of(call).of_real(
        graph, call.has_input(2) ? sums(at) + call.input(2).broadcast(at) : sums(at));
  });
  Sizes merged{sums.size(0)};
  for (int axis = 1; axis + 1 < sums.rank(); axis += 2) {
    merged.push_back(sums.size(axis) * sums.size(axis + 1));
  }
  merged.push_back(sums.sizes().back());
  return graph.reshape(result, merged);
}

/// The uncropped result as one convolution for all phases.
Value transposed_by_phases(Graph& graph, const Call& call, const std::vector<WindowAxis>& axes) {
  Groups groups = groups_of(call);
  Shape channels{groups.count};
  std::ranges::transform(axes, std::back_inserter(channels), &WindowAxis::stride);
  channels.push_back(groups.outputs);
  const auto channel_of = [&](const Index& index) {
    const Indices parts = unflatten(index, channels);
    return (parts[0] * channels.back()) + parts.back();
  };
  groups.outputs = element_count(channels) / groups.count;
  const Value weights = phase_weights(graph, centered_weights(graph, call), axes, channels);
  const Value phases = convolve(graph, call, weights, phase_window(axes), groups, channel_of);
  Value result = interleave(graph, phases, channels);
  result.quantization = phases.quantization;
  return result;
}

}  // namespace

std::vector<Value> define_conv_transpose(Graph& graph, const Call& call) {
  if (groups_of(call).outputs == 0) {
    throw UserError("the weights, {}, are empty", to_string(call.input(1).type));
  }
  const std::vector<WindowAxis> axes = transposed_axes(call);
  const bool zeros_could_show = is_float(call.input(1).dtype()) &&
                                !is_finite(graph, call.input(0)) &&
                                std::ranges::any_of(axes, has_zero_taps);
  const Value whole =
      (zeros_could_show ? transposed_by_taps : transposed_by_phases)(graph, call, axes);
  // Apart from the crop, each sum is read just once, and can be finished in its register.
  graph.begin("slice");
  Value result = whole;
  for (size_t dimension = 1; const WindowAxis& axis : axes) {
    result = narrowed(graph, result, dimension++, axis.before % axis.stride, axis.output);
  }
  result.quantization = whole.quantization;
  return {result};
}

}  // namespace whet
