// Pooling, channels last.
#include <algorithm>

#include "operators/families.h"
#include "operators/fused_activation.h"
#include "operators/integer_kernels.h"
#include "operators/movement.h"
#include "operators/quantization.h"
#include "operators/window.h"
#include "whet/support/arithmetic.h"
#include "whet/support/error.h"

namespace whet {
namespace {

Window pool_window(const Call& call) {
  const Shape sizes = each_of(call, "window", spatial_shape(call.input(0)).size(), 1);
  return window_of(call, sizes, call.flag("ceil_mode"));
}

Value pool(Graph& graph, const Value& input, const Window& window, Reducer reducer, DType type) {
  const Shape shape = window.result_shape(input.shape()[0], {input.shape().back()});
  const auto element = [&](const Indices& point, const Indices& tap) {
    Indices indices = window.source(point, tap);
    indices.push_back(point.back());
    return cast(type, input.padded(indices, identity_of(reducer, input.dtype())));
  };
  return graph.reduce(shape, window.sizes(), reducer, element, Ordering::RowMajor);
}

std::vector<Value> define_max_pool(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  Value largest = pool(graph, input, pool_window(call), Reducer::Max, input.dtype());
  largest.quantization = input.quantization;
  return {activation_of(call).of(graph, largest)};
}

/// How many taps count at one position along an axis.
int64_t taps_at(const WindowAxis& axis, int64_t position, bool count_padding) {
  const int64_t start = (position * axis.stride) - axis.before;
  const int64_t low = count_padding ? -axis.before : 0;
  const int64_t end = axis.input + (count_padding ? axis.after : 0);
  const int64_t first = std::max<int64_t>(ceil_div(low - start, axis.dilation), 0);
  const int64_t last = std::min(ceil_div(end - start, axis.dilation), axis.size);
  return std::max<int64_t>(last - first, 1);
}

/// The number of elements in each window, in a shape that broadcasts to the result.
Value window_counts(Graph& graph, const Window& window, bool count_padding) {
  Shape shape;
  std::vector<Word> counts{1};
  for (const WindowAxis& axis : window.axes) {
    const bool always_full = taps_at(axis, 0, count_padding) == axis.size &&
                             taps_at(axis, axis.output - 1, count_padding) == axis.size;
    shape.push_back(always_full ? 1 : axis.output);
    if (element_count(shape) > max_table_size) {
      throw UserError("a padded average has more positions than the limit of {}", max_table_size);
    }
    std::vector<Word> longer;
    for (const Word count : counts) {
      for (int64_t position = 0; position < shape.back(); ++position) {
        longer.push_back(count * taps_at(axis, position, count_padding));
      }
    }
    counts = std::move(longer);
  }
  shape.push_back(1);
  return graph.constant(
      Tensor::of_words({DType::I32, counts.size() == 1 ? Shape{} : shape}, counts));
}

Value reciprocals_of(Graph& graph, const Value& counts) {
  return graph.compute(counts.shape(),
                       [&](const Indices& point) { return 1 / cast(DType::F32, counts(point)); });
}

std::vector<Value> define_average_pool(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  if (input.dtype() != DType::F32) {
    throw UserError("the input is {}, but must be float32 or quantized", to_string(input.type));
  }
  const Window window = pool_window(call);
  const Value sums = pool(graph, input, window, Reducer::Sum, DType::F32);
  const Value shares =
      reciprocals_of(graph, window_counts(graph, window, call.flag("count_include_pad")));
  return {graph.compute(sums.shape(), [&](const Indices& point) {
    return activation_of(call).of_real(graph, sums(point) * shares.broadcast(point));
  })};
}

/// TFLite averages the stored values, and rounds ties away from a stored 0.
std::vector<Value> average_stored(Graph& graph, const Call& call) {
  // Up to this count, floats give the exact quotient: they err by less than the nudge, and a mean
  // that is no tie is further than both together from one.
  constexpr int64_t largest_count_for_floats = 2048;
  constexpr double nudged_half = 0.5 + 0x1p-14;

  const Value& input = call.input(0);
  const Window window = pool_window(call);
  const Value sums = pool(graph, input, window, Reducer::Sum, DType::I32);
  const Value counts = window_counts(graph, window, false);
  const Value shares = reciprocals_of(graph, counts);
  const auto mean = [&](const Indices& point) {
    const Expr sum = sums(point);
    if (element_count(window.sizes()) > largest_count_for_floats) {
      const Expr count = counts.broadcast(point);
      return (sum + select(less(sum, 0), -(count >> 1), count >> 1)) / count;
    }
    const Expr real = cast(DType::F32, sum) * shares.broadcast(point);
    const Expr half = literal(DType::F32, nudged_half);
    return cast(DType::I32, real + select(less(real, 0), -half, half));
  };
  return {graph.compute(sums.shape(), [&](const Indices& point) {
    return activation_of(call).of_stored(graph, saturate(input.dtype(), mean(point)),
                                         encoding_of(input));
  })};
}

std::vector<Value> integer_average(Graph& graph, const Call& call, const Definition& define) {
  const bool tflite_has_it = suits_tflite(call) && !call.flag("count_include_pad") &&
                             encoding_of(call.input(0)) == result_encoding(call);
  return tflite_has_it ? on_stored_values(graph, call, average_stored)
                       : through_floats(graph, call, define);
}

}  // namespace

std::vector<Operator> pool_operators() {
  const AttributeSpec window{.name = "window",
                             .fallback = Shape{},
                             .meaning = "The window's size along each dimension.",
                             .required = true};
  const AttributeSpec ceil_mode{.name = "ceil_mode",
                                .fallback = false,
                                .meaning = "Keep a last window that hangs over the end."};
  const AttributeSpec count_include_pad{.name = "count_include_pad",
                                        .fallback = false,
                                        .meaning = "Average the padding too, as zeros."};
  return {
      {.name = "max_pool",
       .inputs = {"input"},
       .attributes = window_attributes({window, ceil_mode, activation_attribute()}),
       .summary = "The largest element of each window, in 1 to 3 dimensions, channels last.",
       .define = define_max_pool,
       .quantized = on_stored_values},
      {.name = "average_pool",
       .inputs = {"input"},
       .attributes =
           window_attributes({window, ceil_mode, count_include_pad, activation_attribute()}),
       .summary = "The mean of each window, in 1 to 3 dimensions, channels last.",
       .define = define_average_pool,
       .quantized = integer_average},
  };
}

}  // namespace whet
