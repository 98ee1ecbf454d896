// TFLite's bilinear resizing of 8-bit images. For int8 its positions have only 10 bits after the
// point, which moves samples enough that floats would be several steps away.
#include <algorithm>

#include "operators/integer_kernels.h"
#include "operators/movement.h"
#include "operators/quantization.h"

namespace whet {
namespace {

constexpr double one = 1 << 10;

/// Blends neighbours along one axis. The result has 10 more bits after the point.
Value blend(Graph& graph, const Call& call, const Value& image, size_t axis) {
  const Size length = call.sizes("shape")[axis];
  require_short_table(length.most());
  const Expr input = value_of(DType::I64, image.size(axis));
  const Expr output = value_of(DType::I64, length);
  const Expr corner =
      call.text("coordinates") == "align_corners" ? min(output - 1, 1) : literal(DType::I64, 0);
  const Expr step = ((one * (input - corner)) + ((output - corner) / 2)) / (output - corner);
  const Expr start =
      call.text("coordinates") == "half_pixel" ? (step / 2) - (one / 2) : literal(DType::I64, 0);
  const auto table = [&](const std::function<Expr(const Expr&)>& of_place) {
    return graph.compute({length}, [&](const Indices& at) {
      return cast(DType::I32, of_place(start + (cast(DType::I64, position(at[0])) * step)));
    });
  };
  const auto neighbour = [&](const Expr& place) { return clamp(place / one, 0, input - 1); };
  const auto samples = [&](double rounding) {
    std::vector<std::optional<Value>> tables(image.rank());
    tables[axis] = table([&](const Expr& place) { return neighbour(place + rounding); });
    return looked_up(graph, image, tables);
  };
  const Value lower = samples(0);
  const Value upper = samples(one - 1);
  const Value weights = table([&](const Expr& place) { return place - (one * neighbour(place)); });
  return graph.compute(lower.sizes(), [&](const Indices& at) {
    const DType type = call.input(0).dtype() == DType::I16 ? DType::I64 : DType::I32;
    const Expr base = cast(type, lower(at));
    return (base * one) + ((cast(type, upper(at)) - base) * cast(type, weights({at[axis]})));
  });
}

Value resize_signed(Graph& graph, const Call& call) {
  const Value fine = blend(graph, call, blend(graph, call, call.input(0), 2), 1);
  return graph.compute(fine.sizes(), [&](const Indices& at) {
    const Expr ties_away = cast(fine.dtype(), less(fine(at), 0));
    return cast(call.input(0).dtype(), (fine(at) + 0x1p19 - ties_away) >> 20);
  });
}

Value resize_unsigned(Graph& graph, const Call& call, const Definition& define) {
  const Value& input = call.input(0);
  const Value stored =
      graph.compute(input.sizes(), [&](const Indices& at) { return cast(DType::F32, input(at)); });
  const Value blended = define(graph, {.inputs = {stored}, .attributes = call.attributes})[0];
  return graph.compute(blended.sizes(),
                       [&](const Indices& at) { return cast(DType::U8, blended(at) + 0.5); });
}

bool is_tflite_bilinear(const Call& call) {
  const Sizes from = call.input(0).sizes();
  const Sizes to = for_each_dimension(call, "shape");
  const std::string& rule = call.text("coordinates");
  return suits_tflite(call) && encoding_of(call.input(0)) == result_encoding(call) &&
         call.text("mode") == "linear" && call.reals("scales").empty() &&
         (rule == "half_pixel" || rule == "align_corners" || rule == "asymmetric") &&
         from.size() == 4 && from[0] == to[0] && from[3] == to[3] && from.count() != 0 &&
         to.count() != 0;
}

}  // namespace

std::vector<Value> integer_interpolation(Graph& graph, const Call& call, const Definition& define) {
  if (!is_tflite_bilinear(call)) {
    return through_floats(graph, call, define);
  }
  const Encoding encoding = result_encoding(call);
  return {with_encoding(encoding.dtype != DType::U8 ? resize_signed(graph, call)
                                                    : resize_unsigned(graph, call, define),
                        encoding)};
}

}  // namespace whet
