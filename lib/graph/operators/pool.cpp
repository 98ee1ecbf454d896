// Pooling, channels last.
#include <algorithm>

#include "operators/families.h"
#include "operators/fused_activation.h"
#include "operators/integer_kernels.h"
#include "operators/movement.h"
#include "operators/quantization.h"
#include "operators/window.h"
#include "whet/support/error.h"

namespace whet {
namespace {

Window pool_window(const Call& call) {
  const Shape sizes = each_of(call, "window", spatial_shape(call.input(0)).size(), 1);
  return window_of(call, sizes, call.flag("ceil_mode"));
}

Value pool(Graph& graph, const Value& input, const Window& window, Reducer reducer, DType type) {
  const Sizes shape = window.result_shape(input.size(0), {input.sizes().back().fixed()});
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

/// The part of an axis whose elements count toward an average.
struct Counted {
  Size begin;
  Size end;
};

Counted counted_part(const WindowAxis& axis, bool count_padding) {
  return count_padding ? Counted{axis.before * -1, axis.input + axis.after}
                       : Counted{0, axis.input};
}

bool is_always_full(const WindowAxis& axis, const Counted& counted) {
  const Size reach = ((axis.output - 1) * axis.stride) - axis.before + axis.span();
  return axis.size == 1 || (is_at_most(counted.begin, axis.before * -1) == true &&
                            is_at_most(reach, counted.end) == true);
}

/// How many taps count at one position along an axis.
Expr taps_at(const WindowAxis& axis, const Counted& counted, const Index& place) {
  const Index start = (place * axis.stride) - axis.before.index();
  const auto taps_before = [&](const Size& limit) {
    return position((limit.index() - start + axis.dilation - 1) / axis.dilation);
  };
  const auto size = static_cast<double>(axis.size);
  return max(min(taps_before(counted.end), size) - max(taps_before(counted.begin), 0), 1);
}

/// The number of elements in each window, in a shape that broadcasts to the result.
Value window_counts(Graph& graph, const Window& window, bool count_padding) {
  Sizes shape;
  for (const WindowAxis& axis : window.axes) {
    shape.push_back(is_always_full(axis, counted_part(axis, count_padding)) ? 1 : axis.output);
  }
  shape.emplace_back(1);
  if (shape.count().most() > max_table_size) {
    throw UserError("a padded average has more positions than the limit of {}", max_table_size);
  }
  const Value counts = graph.compute(shape, [&](const Indices& at) {
    Expr count = literal(DType::I32, 1);
    for (size_t dimension = 0; const WindowAxis& axis : window.axes) {
      const Counted counted = counted_part(axis, count_padding);
      const Index& place = at[dimension++];
      count = count * (is_always_full(axis, counted) ? value_of(DType::I32, axis.size)
                                                     : taps_at(axis, counted, place));
    }
    return count;
  });
  return shape.count() == 1 ? graph.reshape(counts, {}) : counts;
}

Value reciprocals_of(Graph& graph, const Value& counts) {
  return graph.compute(counts.sizes(),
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
  return {graph.compute(sums.sizes(), [&](const Indices& point) {
    return activation_of(call).of_real(graph, sums(point) * shares.broadcast(point));
  })};
}

/// TFLite averages the stored values, and rounds ties away from a stored 0.
std::vector<Value> average_stored(Graph& graph, const Call& call) {
  // Up to this count, floats give the exact quotient for bytes: they err by less than the nudge,
  // and a mean that is no tie is further than both together from one.
  constexpr int64_t largest_count_for_floats = 2048;
  constexpr double nudged_half = 0.5 + 0x1p-14;

  const Value& input = call.input(0);
  const Window window = pool_window(call);
  const Value sums = pool(graph, input, window, Reducer::Sum, DType::I32);
  const Value counts = window_counts(graph, window, false);
  const Value shares = reciprocals_of(graph, counts);
  const auto mean = [&](const Indices& point) {
    const Expr sum = sums(point);
    if (element_count(window.sizes()) > largest_count_for_floats || size_of(input.dtype()) > 1) {
      const Expr count = counts.broadcast(point);
      return (sum + select(less(sum, 0), -(count >> 1), count >> 1)) / count;
    }
    const Expr real = cast(DType::F32, sum) * shares.broadcast(point);
    const Expr half = literal(DType::F32, nudged_half);
    return cast(DType::I32, real + select(less(real, 0), -half, half));
  };
  return {graph.compute(sums.sizes(), [&](const Indices& point) {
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
