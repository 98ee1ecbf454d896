// Operators that choose or place elements by data.
#include "axes.h"
#include "onnx/rules.h"
#include "whet/graph/control.h"

namespace whet::onnx {
namespace {

Results translate_top_k(const Site& site) {
  site.ignore("sorted", "a sorted result is one of those that are allowed");
  const int64_t axis = site.axis("axis", -1);
  const Size count = site.has(1) ? size_from(site.graph(), site.input(1), site.stored(0).size(axis))
                                 : site.integer("k");
  return site.move(
      "top_k", {site.stored(0)},
      {{"count", Sizes{count}}, {"axis", axis}, {"largest", site.flag("largest", true)}});
}

Results translate_nonzero(const Site& site) {
  const Value input = site.input(0);
  return {site.apply("nonzero", {input.rank() == 0 ? site.reshape(input, {1}) : input})};
}

Results translate_compress(const Site& site) {
  const Value found = site.apply("nonzero", {site.input(1)});
  const Value& input = site.stored(0);
  return site.move(
      "gather",
      {site.has_attribute("axis") ? input : site.reshape(input, {input.sizes().count()}),
       site.reshape(found, {found.size(1)})},
      site.passed_on({"axis"}));
}

/// A row of image, class and box for each that is kept.
Results translate_suppression(const Site& site) {
  Graph& graph = site.graph();
  const Value scores = site.cast(site.input(1), DType::F32);
  const auto threshold = [&](size_t index) {
    const bool is_given = site.has(index) && site.stored(index).type.elements() > 0;
    return is_given ? std::optional(site.cast(site.input(index), DType::F32)) : std::nullopt;
  };
  const Size boxes = scores.rank() == 3 ? scores.size(2) : 0;
  const Size count = site.has(2) ? size_from(graph, site.input(2), boxes, /*saturates=*/true) : 0;
  const Value kept =
      site.apply("non_max_suppression",
                 {site.cast(site.input(0), DType::F32), scores, threshold(3), threshold(4)},
                 {{"count", Sizes{count}}, {"centered", site.flag("center_point_box")}});
  const Value places =
      site.apply("nonzero", {site.apply("greater_equal", {kept, site.scalar(DType::I32, 0)})});
  graph.begin("kept");
  const auto entry = [&](const Indices& at) {
    const auto place = [&](int64_t axis) { return cast(DType::I32, places({axis, at[0]})); };
    const Expr box = kept.gathered(Indices(3), {place(0), place(1), place(2)});
    return select(less(position(at[1]), 2), places({at[1], at[0]}), cast(DType::I64, box));
  };
  return {graph.compute({places.size(1), 3}, entry, Ordering::RowMajor)};
}

Translation scatter_as(const char* name, const std::vector<std::string_view>& attributes) {
  return [=](const Site& site) {
    return site.apply_all(name, site.all_inputs(), site.passed_on(attributes));
  };
}

Results translate_reverse_sequence(const Site& site) {
  return site.move(
      "reverse_sequence", {site.stored(0), site.input(1)},
      {{"axis", site.integer("time_axis", 0)}, {"batch_axis", site.integer("batch_axis", 1)}});
}

Results translate_grid_sample(const Site& site) {
  const std::string mode = site.text("mode", "linear");
  return {channels_first(site.apply("grid_sample", {channels_last(site.input(0)), site.input(1)},
                                    {{"mode", mode.starts_with("bi") ? mode.substr(2) : mode},
                                     {"padding", site.text("padding_mode", "zeros")},
                                     {"align_corners", site.flag("align_corners")}}))};
}

Results translate_roi_align(const Site& site) {
  constexpr int64_t first_opset_with_half_pixels = 16;
  const std::string coordinates =
      site.text("coordinate_transformation_mode",
                site.opset < first_opset_with_half_pixels ? "output_half_pixel" : "half_pixel");
  if (coordinates != "half_pixel" && coordinates != "output_half_pixel") {
    throw UserError("there is no coordinate mode '{}'", coordinates);
  }
  return {channels_first(site.apply(
      "roi_align", {channels_last(site.input(0)), site.input(1), site.input(2)},
      {{"bins", Integers{site.integer("output_height", 1), site.integer("output_width", 1)}},
       {"samples", site.integer("sampling_ratio", 0)},
       {"scale", site.number("spatial_scale", 1)},
       {"half_pixel", coordinates == "half_pixel"},
       {"mode", site.text("mode", "avg")}}))};
}

Results translate_stft(const Site& site) {
  const auto count = [&](size_t index) {
    return literal(DType::I32, site.constant_number(index))->literal;
  };
  Value signal = site.input(0);
  if (signal.rank() == 2) {
    signal = site.reshape(signal, {signal.size(0), signal.size(1), 1});  // As PyTorch exports it.
  }
  const int64_t frame = site.has(3) ? count(3) : site.stored(2).sizes().count().fixed();
  return {site.apply(
      "stft", {signal, site.optional_input(2)},
      {{"frame", frame}, {"step", count(1)}, {"one_sided", site.flag("onesided", true)}})};
}

}  // namespace

std::vector<Rule> selection_rules() {
  return {
      {"Compress", 2, translate_compress},
      {"GridSample", 2, translate_grid_sample},
      {"NonMaxSuppression", 5, translate_suppression},
      {"NonZero", 1, translate_nonzero},
      {"ReverseSequence", 2, translate_reverse_sequence},
      {"RoiAlign", 3, translate_roi_align},
      {"Scatter", 3, scatter_as("scatter_elements", {"axis"})},
      {"ScatterElements", 3, scatter_as("scatter_elements", {"axis", "reduction"})},
      {"ScatterND", 3, scatter_as("scatter_nd", {"reduction"})},
      {"STFT", 4, translate_stft},
      {"TopK", 2, translate_top_k},
  };
}

}  // namespace whet::onnx
