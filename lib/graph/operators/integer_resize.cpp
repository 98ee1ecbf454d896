// TFLite's bilinear resizing of 8-bit images. For int8 its positions have only 10 bits after the
// point, which moves samples enough that floats would be several steps away.
#include <algorithm>

#include "operators/integer_kernels.h"
#include "operators/movement.h"
#include "operators/quantization.h"

namespace whet {
namespace {

constexpr int64_t one = 1 << 10;

/// Blends neighbours along one axis. The result is an i32 with 10 more bits after the point.
Value blend(Graph& graph, const Call& call, const Value& image, size_t axis) {
  const int64_t input = image.shape()[axis];
  const int64_t output = call.integers("shape")[axis];
  const int64_t corner = call.text("coordinates") == "align_corners" && output > 1 ? 1 : 0;
  const int64_t step = ((one * (input - corner)) + ((output - corner) / 2)) / (output - corner);
  const int64_t start = call.text("coordinates") == "half_pixel" ? (step / 2) - (one / 2) : 0;
  const auto neighbour = [&](int64_t index, int64_t rounding) {
    return std::clamp<int64_t>((start + (index * step) + rounding) / one, 0, input - 1);
  };
  const auto samples = [&](int64_t rounding) {
    std::vector<std::optional<SourceTable>> tables(image.rank());
    tables[axis] = tabulate(output, [&](int64_t index) { return neighbour(index, rounding); });
    return looked_up(graph, image, tables);
  };
  const Value lower = samples(0);
  const Value upper = samples(one - 1);
  const Value weights =
      table_constant(graph, tabulate(output, [&](int64_t index) {
                       return start + (index * step) - (one * neighbour(index, 0));
                     }));
  return graph.compute(lower.shape(), [&](const Indices& at) {
    const Expr base = cast(DType::I32, lower(at));
    return (base * one) + ((cast(DType::I32, upper(at)) - base) * weights({at[axis]}));
  });
}

Value resize_signed(Graph& graph, const Call& call) {
  const Value fine = blend(graph, call, blend(graph, call, call.input(0), 2), 1);
  return graph.compute(fine.shape(), [&](const Indices& at) {
    const Expr ties_away = cast(DType::I32, less(fine(at), 0));
    return cast(DType::I8, (fine(at) + 0x1p19 - ties_away) >> 20);
  });
}

Value resize_unsigned(Graph& graph, const Call& call, const Definition& define) {
  const Value& input = call.input(0);
  const Value stored =
      graph.compute(input.shape(), [&](const Indices& at) { return cast(DType::F32, input(at)); });
  const Value blended = define(graph, {.inputs = {stored}, .attributes = call.attributes})[0];
  return graph.compute(blended.shape(),
                       [&](const Indices& at) { return cast(DType::U8, blended(at) + 0.5); });
}

bool is_tflite_bilinear(const Call& call) {
  const Shape& from = call.input(0).shape();
  const Shape& to = for_each_dimension(call, "shape");
  const std::string& rule = call.text("coordinates");
  return suits_tflite(call) && encoding_of(call.input(0)) == result_encoding(call) &&
         call.text("mode") == "linear" && call.reals("scales").empty() &&
         (rule == "half_pixel" || rule == "align_corners" || rule == "asymmetric") &&
         from.size() == 4 && from[0] == to[0] && from[3] == to[3] && element_count(from) > 0 &&
         element_count(to) > 0;
}

}  // namespace

std::vector<Value> integer_interpolation(Graph& graph, const Call& call, const Definition& define) {
  if (!is_tflite_bilinear(call)) {
    return through_floats(graph, call, define);
  }
  const Encoding encoding = result_encoding(call);
  return {with_encoding(encoding.dtype == DType::I8 ? resize_signed(graph, call)
                                                    : resize_unsigned(graph, call, define),
                        encoding)};
}

}  // namespace whet
