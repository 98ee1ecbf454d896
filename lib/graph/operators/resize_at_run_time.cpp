// Resampling along an axis whose extent varies. Where each result reads is worked out in the run,
// by the same arithmetic that resize.cpp does ahead.
#include "operators/quantization.h"
#include "operators/resize.h"
#include "whet/support/error.h"

namespace whet {
namespace {

bool may_start_at_zero(const std::string& rule) {
  return rule == "align_corners" || rule == "pytorch_half_pixel";
}

/// The place in the input of a result's index, in float32.
Expr source_of(const Call& call, const VaryingScaling& scaling, const Index& index) {
  const std::string& rule = call.text("coordinates");
  const bool divides = rounding_of(call) == Rounding::Even || scaling.scale;
  const Expr input = value_of(DType::F32, scaling.input);
  const Expr output = value_of(DType::F32, scaling.output);
  const Expr scale = scaling.scale ? literal(DType::F32, *scaling.scale) : output / input;
  const Expr place = cast(DType::F32, position(index));
  const auto unscaled = [&](const Expr& x) { return divides ? x / scale : x * (input / output); };
  Expr source = unscaled(place + 0.5);
  if (rule == "align_corners") {
    source = divides ? place * (input - 1) / (output - 1) : place * ((input - 1) / (output - 1));
  } else if (rule == "asymmetric") {
    source = unscaled(place);
  } else if (rule == "half_pixel_symmetric") {
    source = (input / 2 * (1 - (output / (scale * input)))) + source - 0.5;
  } else if (rule != "tf_half_pixel_for_nn") {
    source = source - 0.5;
  }
  return may_start_at_zero(rule) ? select(equal(output, 1), 0, source) : source;
}

/// The nearest element for a resize to given sizes, in whole numbers, which keep a tie a tie.
Expr exact_nearest(const Call& call, const VaryingScaling& scaling, const Index& index) {
  const std::string& rule = call.text("coordinates");
  const Expr input = value_of(DType::I64, scaling.input);
  const Expr output = value_of(DType::I64, scaling.output);
  const Expr place = cast(DType::I64, position(index));
  // The place is `twice / (2 * steps)`.
  Expr steps = output;
  Expr twice = ((2 * place) + 1) * input;
  if (rule == "align_corners") {
    steps = max(output - 1, 1);
    twice = 2 * place * (input - 1);
  } else if (rule == "asymmetric") {
    twice = 2 * place * input;
  } else if (rule != "tf_half_pixel_for_nn") {
    twice = twice - output;
  }
  twice = may_start_at_zero(rule) ? select(equal(output, 1), 0, twice) : twice;
  const std::map<std::string, Expr> lifts = {{"floor", literal(DType::I64, 0)},
                                             {"ceil", (2 * steps) - 1},
                                             {"half_up", steps},
                                             {"half_down", steps - 1}};
  return cast(DType::I32, max(twice + lifts.at(call.text("nearest")), 0) / (2 * steps));
}

Expr nearest(const Call& call, const VaryingScaling& scaling, const Index& index) {
  if (!scaling.scale && !is_tflite_nearest(call)) {
    return exact_nearest(call, scaling, index);
  }
  const std::string& rule = call.text("nearest");
  const Expr place = source_of(call, scaling, index);
  const Expr below = make(Op::Floor, {place});
  const Expr raw_margin = place - (below + 0.5);
  const Expr margin = select(
      less_equal(make(Op::Abs, {raw_margin}), scaling.scale ? tie_tolerance : 0), 0, raw_margin);
  const std::map<std::string, Expr> goes_up = {{"floor", literal(DType::Bool, 0)},
                                               {"ceil", less(below, place)},
                                               {"half_up", less_equal(0, margin)},
                                               {"half_down", less(0, margin)}};
  return cast(DType::I32, select(goes_up.at(rule), below + 1, below));
}

Expr weight_at(const Call& call, const Expr& distance) {
  if (call.text("mode") == "linear") {
    return 1 - distance;
  }
  const double a = call.real("cubic_coefficient");
  return select(less_equal(distance, 1),
                ((((a + 2) * distance) - (a + 3)) * distance * distance) + 1,
                a * (distance - 1) * (distance - 2) * (distance - 2));
}

/// A list along the result's axis.
Value list_of(Graph& graph, const VaryingScaling& scaling,
              const std::function<Expr(const Index&)>& entry) {
  return graph.compute({scaling.output}, [&](const Indices& at) { return entry(at[0]); });
}

}  // namespace

Value nearest_sources(Graph& graph, const Call& call, const VaryingScaling& scaling) {
  return list_of(graph, scaling, [&](const Index& at) { return nearest(call, scaling, at); });
}

// A sample beyond the edge needs no clamp here, since a gather has one.
std::vector<Tap> taps_at_run_time(Graph& graph, const Call& call, const VaryingScaling& scaling) {
  if (call.flag("exclude_outside")) {
    throw UserError("'exclude_outside' needs fixed sizes, but {} is resized to {}",
                    to_string(scaling.input), to_string(scaling.output));
  }
  const int reach = call.text("mode") == "linear" ? 1 : 2;
  std::vector<Tap> taps;
  for (int step = 1 - reach; step <= reach; ++step) {
    const auto sample = [&](const Index& at) {
      return make(Op::Floor, {source_of(call, scaling, at)}) + step;
    };
    const auto source = [&](const Index& at) { return cast(DType::I32, sample(at)); };
    const auto weight = [&](const Index& at) {
      return weight_at(call, make(Op::Abs, {source_of(call, scaling, at) - sample(at)}));
    };
    taps.push_back({list_of(graph, scaling, source), list_of(graph, scaling, weight)});
  }
  return taps;
}

}  // namespace whet
