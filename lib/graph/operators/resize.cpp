// Resampling. Where each result reads, and with what weights, is worked out ahead for each axis.
#include "operators/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "operators/elementwise.h"
#include "operators/families.h"
#include "operators/integer_kernels.h"
#include "operators/movement.h"
#include "operators/quantization.h"
#include "whet/support/error.h"

namespace whet {
namespace {

struct Scaling {
  int64_t input = 1;
  int64_t output = 1;
  float scale = 1;
};

std::vector<VaryingScaling> scalings_of(const Call& call) {
  const Sizes shape = for_each_dimension(call, "shape");
  const std::vector<double>& scales = call.reals("scales");
  if (!scales.empty() && scales.size() != shape.size()) {
    throw UserError("'scales' needs one value for each dimension");
  }
  std::vector<VaryingScaling> scalings;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    VaryingScaling scaling = {call.input(0).size(axis), shape[axis]};
    if (!scales.empty()) {
      scaling.scale = static_cast<float>(scales[axis]);
    }
    const float scale = scaling.scale.value_or(1);
    if (scaling.changes() && (scaling.input.least() < 1 || scaling.output.least() < 1 ||
                              scale < 0 || !std::isnormal(scale))) {
      throw UserError("an extent of {} cannot be resized to {}{}", to_string(scaling.input),
                      to_string(scaling.output),
                      scaling.scale ? fmt::format(" with a scale of {}", scale) : "");
    }
    scalings.push_back(scaling);
  }
  return scalings;
}

Scaling at_most(const VaryingScaling& scaling) {
  const int64_t input = scaling.input.most();
  const int64_t output = scaling.output.most();
  return {input, output,
          scaling.scale.value_or(static_cast<float>(output) / static_cast<float>(input))};
}

/// The place in the input of a result's index. The arithmetic is float32 in each runtime's own
/// order, so that interpolation has the same weights.
float source_of(const Call& call, const Scaling& scaling, int64_t index) {
  const std::string& rule = call.text("coordinates");
  const bool divides = rounding_of(call) == Rounding::Even || !call.reals("scales").empty();
  const auto input = static_cast<float>(scaling.input);
  const auto output = static_cast<float>(scaling.output);
  const auto place = static_cast<float>(index);
  const auto unscaled = [&](float x) { return divides ? x / scaling.scale : x * (input / output); };
  if (scaling.output == 1 && (rule == "align_corners" || rule == "pytorch_half_pixel")) {
    return 0;
  }
  if (rule == "align_corners") {
    return divides ? place * (input - 1) / (output - 1) : place * ((input - 1) / (output - 1));
  }
  if (rule == "asymmetric") {
    return unscaled(place);
  }
  const float center = unscaled(place + 0.5F);
  if (rule == "tf_half_pixel_for_nn") {
    return center;
  }
  const float lost = 1 - (output / (scaling.scale * input));
  return (rule == "half_pixel_symmetric" ? input / 2 * lost : 0) + center - 0.5F;
}

int64_t clamped(double index, const Scaling& scaling) {
  return static_cast<int64_t>(std::fmin(std::fmax(index, 0), scaling.input - 1));
}

double nearest_to(double place, std::string_view rule) {
  if (rule == "floor") {
    return std::floor(place);
  }
  if (rule == "ceil") {
    return std::ceil(place);
  }
  return rule == "half_up" ? std::floor(place + 0.5) : std::ceil(place - 0.5);
}

/// The exact place, for a resize to given sizes. One division of whole numbers keeps a tie a tie.
double exact_source_of(const std::string& rule, const Scaling& scaling, int64_t index) {
  const auto input = static_cast<double>(scaling.input);
  const auto output = static_cast<double>(scaling.output);
  const auto place = static_cast<double>(index);
  if (scaling.output == 1 && (rule == "align_corners" || rule == "pytorch_half_pixel")) {
    return 0;
  }
  if (rule == "align_corners") {
    return place * (input - 1) / (output - 1);
  }
  if (rule == "asymmetric") {
    return place * input / output;
  }
  const double center = (place + 0.5) * input / output;
  return rule == "tf_half_pixel_for_nn" ? center : center - 0.5;
}

/// The place whose nearest element a result's index takes.
double place_to_round(const Call& call, const Scaling& scaling, int64_t index) {
  if (call.reals("scales").empty()) {
    return is_tflite_nearest(call) ? source_of(call, scaling, index)
                                   : exact_source_of(call.text("coordinates"), scaling, index);
  }
  const double place = source_of(call, scaling, index);
  const double tie = std::floor(place) + 0.5;
  return std::abs(place - tie) <= tie_tolerance ? tie : place;
}

/// How many times in a row the table reads each element, if that is all it does.
std::optional<int64_t> repeat_count(const SourceTable& table, const Scaling& scaling) {
  const int64_t count = scaling.output / scaling.input;
  const bool regular = scaling.output % scaling.input == 0 &&
                       table == tabulate(scaling.output, [&](int64_t at) { return at / count; });
  return regular ? std::optional(count) : std::nullopt;
}

SourceTable nearest_table(const Call& call, const Scaling& scaling) {
  return tabulate(scaling.output, [&](int64_t index) {
    return clamped(nearest_to(place_to_round(call, scaling, index), call.text("nearest")), scaling);
  });
}

/// Whether every run reads as the largest does, as far as its result goes.
bool is_like_the_largest(const Call& call, const VaryingScaling& scaling) {
  const std::optional<Size> factor = exact_quotient(scaling.output, scaling.input);
  return scaling.is_fixed() ||
         (factor && factor->is_fixed() && call.text("coordinates") != "align_corners");
}

Value resize_nearest(Graph& graph, const Call& call, const std::vector<VaryingScaling>& scalings) {
  std::vector<std::optional<SourceTable>> tables(scalings.size());
  Shape counts(scalings.size(), 1);
  bool regular = true;
  for (size_t axis = 0; axis < scalings.size(); ++axis) {
    if (scalings[axis].changes()) {
      std::optional<int64_t> count;
      if (is_like_the_largest(call, scalings[axis])) {
        const Scaling largest = at_most(scalings[axis]);
        count = repeat_count(tables[axis].emplace(nearest_table(call, largest)), largest);
      }
      regular = regular && count;
      counts[axis] = count.value_or(1);
    }
  }
  if (regular) {
    return repeated(graph, call.input(0), counts, Repeat::EachElement);
  }
  std::vector<std::optional<Value>> sources(scalings.size());
  for (size_t axis = 0; axis < scalings.size(); ++axis) {
    if (scalings[axis].changes()) {
      sources[axis] = scalings[axis].is_fixed() ? table_constant(graph, tables[axis].value())
                                                : nearest_sources(graph, call, scalings[axis]);
    }
  }
  return looked_up(graph, call.input(0), sources);
}

/// The weight of a sample at `distance`: a triangle, or Keys's cubic.
double kernel_at(const Call& call, double distance) {
  if (call.text("mode") == "linear") {
    return 1 - distance;
  }
  const double a = call.real("cubic_coefficient");
  return distance <= 1 ? ((((a + 2) * distance) - (a + 3)) * distance * distance) + 1
                       : a * (distance - 1) * (distance - 2) * (distance - 2);
}

std::vector<Tap> taps_of(Graph& graph, const Call& call, const Scaling& scaling) {
  struct Lists {
    SourceTable sources;
    std::vector<float> weights;
  };
  const int reach = call.text("mode") == "linear" ? 1 : 2;
  std::vector<Lists> taps(size_t{2} * reach);
  std::vector<double> totals;
  for (int step = 1 - reach; Lists & tap : taps) {
    tap.sources = tabulate(scaling.output, [&](int64_t index) {
      const double place = source_of(call, scaling, index);
      const double sample = std::floor(place) + step;
      const int64_t source = clamped(sample, scaling);
      const bool dropped = call.flag("exclude_outside") && static_cast<double>(source) != sample;
      tap.weights.push_back(
          dropped ? 0 : static_cast<float>(kernel_at(call, std::abs(place - sample))));
      return source;
    });
    totals.resize(tap.weights.size());
    std::ranges::transform(totals, tap.weights, totals.begin(), std::plus{});
    ++step;
  }
  std::vector<Tap> constants;
  for (auto& [sources, weights] : taps) {
    if (call.flag("exclude_outside")) {
      std::ranges::transform(weights, totals, weights.begin(), std::divides{});
    }
    constants.push_back({table_constant(graph, sources),
                         graph.constant(Tensor::of_floats({scaling.output}, weights))});
  }
  return constants;
}

Value interpolated(Graph& graph, const Value& input, size_t axis, const std::vector<Tap>& taps) {
  Sizes shape = input.sizes();
  shape[axis] = taps[0].sources.size(0);
  return graph.compute(shape, [&](Indices at) {
    const Indices place = {std::exchange(at[axis], 0)};
    const auto term = [&](const Tap& tap) {
      std::vector<std::optional<Expr>> offsets(at.size());
      offsets[axis] = tap.sources(place);
      return cast(DType::F32, input.gathered(at, offsets)) * tap.weights(place);
    };
    Expr sum = term(taps[0]);
    for (const Tap& tap : std::span(taps).subspan(1)) {
      sum = sum + term(tap);
    }
    return sum;
  });
}

/// Shrinks an axis under a kernel that is stretched by as much, so that every sample has its share.
Value smoothed(Graph& graph, const Call& call, const Value& input, size_t axis,
               const Scaling& scaling) {
  const double reach = call.text("mode") == "linear" ? 1 : 2;
  const double radius = reach / scaling.scale;
  const auto count =
      static_cast<int64_t>(std::min(std::ceil(2 * radius) + 1, double{max_table_size + 1}));
  require_short_table(count * scaling.output);
  SourceTable starts;
  std::vector<float> weights;
  for (int64_t index = 0; index < scaling.output; ++index) {
    const double place = source_of(call, scaling, index);
    const int64_t start = starts.emplace_back(static_cast<int64_t>(std::floor(place - radius)) + 1);
    std::vector<double> own;
    for (int64_t sample = start; sample < start + count; ++sample) {
      const double distance = std::abs(place - static_cast<double>(sample)) * scaling.scale;
      const bool is_dropped =
          call.flag("exclude_outside") && (sample < 0 || sample >= scaling.input);
      own.push_back(distance >= reach || is_dropped ? 0 : kernel_at(call, distance));
    }
    const double total = std::reduce(own.begin(), own.end());
    for (const double weight : own) {
      weights.push_back(static_cast<float>(total == 0 ? 0 : weight / total));
    }
  }
  const Value first = table_constant(graph, starts);
  const Value shares = graph.constant(Tensor::of_floats({scaling.output, count}, weights));
  Sizes shape = input.sizes();
  shape[axis] = scaling.output;
  graph.begin("resize");
  return graph.reduce(shape, {count}, Reducer::Sum, [&](Indices at, const Indices& tap) {
    const Index place = std::exchange(at[axis], 0);
    std::vector<std::optional<Expr>> offsets(at.size());
    offsets[axis] = first({place}) + position(tap[0]);
    return input.gathered(at, offsets) * shares({place, tap[0]});
  });
}

/// Interpolated integers are truncated, as in ONNX Runtime.
Value truncated(Graph& graph, const Value& real, DType type) {
  // Weights add up to 1 only roughly, which must not take a flat area to the integer below.
  constexpr double nudge = 1 + 0x1p-20;
  constexpr double most_added = 0x1p-8;
  return graph.compute(real.sizes(), [&](const Indices& at) {
    return cast(type, clamp(real(at) * nudge, real(at) - most_added, real(at) + most_added));
  });
}

std::vector<Value> define_resize(Graph& graph, const Call& call) {
  const std::vector<VaryingScaling> scalings = scalings_of(call);
  call.sizes("shape").count();
  if (call.text("mode") == "nearest") {
    return {resize_nearest(graph, call, scalings)};
  }
  require_domain(Domain::Numbers, operands_of(call));
  const DType type = call.input(0).dtype();
  // From the innermost axis outward, so that the last and largest pass reads whole rows.
  Value result = call.input(0);
  for (const int axis : std::views::reverse(call.input(0).order)) {
    const VaryingScaling& scaling = scalings[axis];
    if (call.flag("antialias") && scaling.changes() &&
        (!scaling.is_fixed() || type != DType::F32)) {
      throw UserError(
          "antialiasing needs floats and fixed sizes\n  cast the image, and give --dim one value "
          "in place of a range");
    }
    if (call.flag("antialias") && scaling.changes() && at_most(scaling).scale < 1) {
      result = smoothed(graph, call, result, axis, at_most(scaling));
    } else if (scaling.changes()) {
      result = interpolated(graph, result, axis,
                            scaling.is_fixed() ? taps_of(graph, call, at_most(scaling))
                                               : taps_at_run_time(graph, call, scaling));
    }
  }
  return {result.dtype() == type ? result : truncated(graph, result, type)};
}

std::vector<Value> quantized_resize(Graph& graph, const Call& call, const Definition& define) {
  return (call.text("mode") == "nearest" ? on_stored_values : integer_interpolation)(graph, call,
                                                                                     define);
}

}  // namespace

bool is_tflite_nearest(const Call& call) {
  const std::string& rule = call.text("coordinates");
  return rounding_of(call) == Rounding::TfLite &&
         (call.text("nearest") == "floor"
              ? rule == "asymmetric" || rule == "tf_half_pixel_for_nn"
              : call.text("nearest") == "half_up" && rule == "align_corners");
}

std::vector<Operator> resize_operators() {
  return {{
      .name = "resize",
      .inputs = {"input"},
      .attributes =
          {{"shape", std::vector<int64_t>{}, "The result's.", {}, true},
           {"scales", std::vector<double>{}, "Each dimension's; by default, the extents' ratio."},
           {"mode", std::string("nearest"), "The interpolation.", {"nearest", "linear", "cubic"}},
           {"coordinates",
            std::string("half_pixel"),
            "Where a result lies in the input, as in ONNX.",
            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
             "asymmetric", "tf_half_pixel_for_nn"}},
           {"nearest",
            std::string("half_down"),
            "How that place is rounded, in the nearest mode.",
            {"half_down", "half_up", "floor", "ceil"}},
           {"cubic_coefficient", -0.75, "The cubic kernel's slope at a distance of 1."},
           {"antialias", false,
            "Where an axis shrinks, widen the linear or cubic kernel by as much."},
           {"exclude_outside", false, "Give samples beyond the edge no weight."}},
      .summary =
          "Resamples to another shape. Plain integers are interpolated in floats, and truncated.",
      .define = define_resize,
      .quantized = quantized_resize,
  }};
}

}  // namespace whet
