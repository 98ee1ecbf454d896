// Operators that read images at places which are data. Channels come last.
#include "operators/elementwise.h"
#include "operators/families.h"
#include "operators/movement.h"
#include "routines/routines.h"
#include "whet/support/error.h"

namespace whet {
namespace {

/// A pixel along one axis, and its share in a sample.
struct Tap {
  Expr pixel;
  Expr weight;
  Expr is_inside;
};

/// A coordinate from -1 to 1 as a place among pixels. A halving is exact, so it is the same place
/// whether or not compiled code fuses that with the subtraction.
Expr place_of(const Call& call, const Expr& coordinate, const Size& pixels) {
  constexpr double far_outside = 0x1p29;
  const Expr length = value_of(DType::F32, pixels);
  const Expr place = call.flag("align_corners") ? (coordinate + 1) * 0.5 * (length - 1)
                                                : ((coordinate + 1) * length * 0.5) - 0.5;
  return clamp(place, -far_outside, far_outside);
}

Tap tap_at(const Call& call, const Expr& pixel, const Expr& weight, const Size& pixels) {
  const Expr length = value_of(DType::I32, pixels);
  const Expr always = literal(DType::Bool, 1);
  if (call.text("padding") == "zeros") {
    return {pixel, weight, less_equal(0, pixel) & less(pixel, length)};
  }
  if (call.text("padding") == "border") {
    return {pixel, weight, always};  // A gather clamps.
  }
  const bool repeats_edge = !call.flag("align_corners");
  const Expr period = repeats_edge ? 2 * length : 2 * (length - 1);
  const Expr folded = binary(
      Op::Rem, repeats_edge ? select(less(pixel, 0), -1 - pixel, pixel) : make(Op::Abs, {pixel}),
      period);
  return {select(less(folded, length), folded, period - folded - (repeats_edge ? 1 : 0)), weight,
          always};
}

/// Keys's cubic, with the slope that PyTorch gives it.
Expr cubic_weight(const Expr& distance, bool is_near) {
  constexpr double a = -0.75;
  return is_near ? ((((a + 2) * distance) - (a + 3)) * distance * distance) + 1
                 : a * (distance - 1) * (distance - 2) * (distance - 2);
}

std::vector<Tap> taps_along(const Call& call, const Expr& coordinate, const Size& pixels) {
  const Expr place = place_of(call, coordinate, pixels);
  const std::string& mode = call.text("mode");
  if (mode == "nearest") {
    return {
        tap_at(call, cast(DType::I32, make(Op::Round, {place})), literal(DType::F32, 1), pixels)};
  }
  const Expr below = make(Op::Floor, {place});
  const Expr beyond = place - below;
  const int reach = mode == "linear" ? 1 : 2;
  std::vector<Tap> taps;
  for (int step = 1 - reach; step <= reach; ++step) {
    const Expr distance = step <= 0 ? beyond - step : step - beyond;
    const Expr weight = reach == 1 ? 1 - distance : cubic_weight(distance, step == 0 || step == 1);
    taps.push_back(tap_at(call, cast(DType::I32, below) + step, weight, pixels));
  }
  return taps;
}

std::vector<Value> define_grid_sample(Graph& graph, const Call& call) {
  constexpr int most_axes = 3;
  const Value& images = call.input(0);
  const Value& grid = call.input(1);
  require_domain(Domain::Floats, operands_of(call));
  const int axes = images.rank() - 2;
  if (axes < 1 || axes > most_axes || grid.rank() != images.rank() || grid.sizes().back() != axes ||
      grid.size(0) != images.size(0) || images.sizes().count().least() == 0) {
    throw UserError("a grid of {} does not suit images of {}", to_string(grid.sizes()),
                    to_string(images.sizes()));
  }
  Sizes shape = grid.sizes();
  shape.back() = images.sizes().back();
  const auto sample = [&](const Indices& at) {
    Indices source(images.rank());
    source.front() = at.front();
    source.back() = at.back();
    std::vector<std::optional<Expr>> offsets(images.rank());
    const std::function<Expr(int)> from_axis = [&](int axis) {
      if (axis > axes) {
        return images.gathered(source, offsets);
      }
      // A point of the grid has its last axis first.
      Indices point = at;
      point.back() = axes - axis;
      std::optional<Expr> sum;
      for (const auto& [pixel, weight, is_inside] :
           taps_along(call, grid(point), images.size(axis))) {
        offsets[axis] = pixel;
        const Expr term = select(is_inside, from_axis(axis + 1), 0) * weight;
        sum = sum ? *sum + term : term;
      }
      return sum.value();
    };
    return from_axis(1);
  };
  return {graph.compute(shape, sample, Ordering::RowMajor)};
}

/// Each region as its left, top, width and height in pixels.
Value regions_in_pixels(Graph& graph, const Call& call) {
  // This bounds the number of samples.
  constexpr double farthest = 1 << 16;
  const Value& corners = call.input(1);
  const bool is_half_pixel = call.flag("half_pixel");
  const Expr scale = parameter(graph, call, "scale");
  const auto side = [&](const Indices& at) {
    // The clamp also keeps compiled code from fusing the product with what follows.
    const auto scaled = [&](const Index& column) {
      const Expr place = corners({at[0], column}) * scale;
      const Expr is_near = less_equal(make(Op::Abs, {place}), farthest);
      return make(Op::Require, {is_near, select(is_near, place, 0)}) - (is_half_pixel ? 0.5 : 0);
    };
    const Expr length = scaled(at[2] + 2) - scaled(at[2]);
    return select(equal(position(at[1]), 0), scaled(at[2]),
                  is_half_pixel ? length : max(length, 1));
  };
  return graph.compute({corners.size(0), 2, 2}, side, Ordering::RowMajor);
}

std::vector<Value> define_roi_align(Graph& graph, const Call& call) {
  constexpr int64_t most_samples = 1 << 10;
  const Value& images = call.input(0);
  const Value& owners = call.input(2);
  require_domain(Domain::Floats, std::array{images, call.input(1)});
  const std::vector<int64_t>& bins = call.integers("bins");
  const int64_t samples = call.integer("samples");
  if (images.rank() != 4 || images.sizes().count().least() == 0 || owners.rank() != 1 ||
      bins.size() != 2 || std::ranges::min(bins) < 1 || samples < 0 || samples > most_samples) {
    throw UserError(
        "it needs images of 4 dimensions, a list of owners, 2 numbers of bins, and 0 to {} samples",
        most_samples);
  }
  const Size count = owners.size(0);
  require_sizes(graph, call.input(1).sizes(), {count, 4}, [&] {
    return fmt::format("the regions are {}, but must be {}", to_string(call.input(1).sizes()),
                       to_string(Sizes{count, 4}));
  });
  const std::array inputs{images, regions_in_pixels(graph, call),
                          offsets_into(graph, owners, images.size(0))};
  Sizes numbers = images.sizes();
  numbers.insert(numbers.end(),
                 {count, bins[0], bins[1], samples, call.text("mode") == "max" ? 1 : 0});
  return {graph.call(routines::roi_align, inputs, numbers, DType::F32,
                     {count, bins[0], bins[1], images.size(3)})};
}

}  // namespace

std::vector<Operator> sampling_operators() {
  return {
      {.name = "grid_sample",
       .inputs = {"images", "grid"},
       .attributes =
           {{"mode", std::string("linear"), "The interpolation.", {"nearest", "linear", "cubic"}},
            {"padding",
             std::string("zeros"),
             "What lies outside.",
             {"zeros", "border", "reflection"}},
            {"align_corners", false,
             "-1 and 1 are the centers of the outer pixels, and not their edges."}},
       .summary =
           "Samples images at points whose coordinates go from -1 to 1, the last axis first.",
       .define = define_grid_sample},
      {.name = "roi_align",
       .inputs = {"images", "regions", "owners"},
       .attributes = {{"bins", std::vector<int64_t>{1, 1}, "The height and width of each result."},
                      {"samples", int64_t{0}, "Along each side of a bin; 0 is one for each pixel."},
                      {"scale", 1.0, "From the regions' coordinates to pixels."},
                      {"half_pixel", true, "Pixels have their centers at halves, as in ONNX."},
                      {"mode", std::string("avg"), "How a bin pools its samples.", {"avg", "max"}}},
       .summary = "Pools regions (left, top, right, bottom), each of the image that owns it.",
       .define = define_roi_align},
  };
}

}  // namespace whet
