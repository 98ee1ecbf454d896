// Resize, in the forms that it has had since it was Upsample.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "model_limits.h"
#include "onnx/rules.h"

namespace whet::onnx {
namespace {

/// The result's shape, and the scales if the node gives them rather than sizes.
struct Resizing {
  Sizes shape;
  std::vector<double> scales;
};

Integers resized_axes(const Site& site, size_t count) {
  const int rank = site.stored(0).rank();
  Integers axes = site.integers("axes", axes_from(0, rank));
  if (axes.size() != count) {
    throw UserError("{} scales or sizes do not suit {} axes", count, axes.size());
  }
  for (int64_t& axis : axes) {
    axis = normalized_axis(axis, rank);
  }
  return axes;
}

/// A run-time size times a scale that float32 multiplies by without rounding.
Size scaled_size(const Size& size, double scale, bool must_be_whole) {
  constexpr int64_t denominator = 64;
  constexpr double exact_in_floats = 0x1p24;
  const double numerator = scale * denominator;
  if (!(scale > 0) || numerator != std::floor(numerator) ||
      numerator * static_cast<double>(size.most()) > exact_in_floats ||
      (must_be_whole && scale != std::floor(scale))) {
    throw UserError(
        "the run-time size {} cannot be scaled by {} without doubt about the rounding\n"
        "  export the model with sizes instead of scales",
        to_string(size), scale);
  }
  const int64_t common = std::gcd(static_cast<int64_t>(numerator), denominator);
  return size * (static_cast<int64_t>(numerator) / common) / (denominator / common);
}

Resizing by_scales(const Site& site, const std::vector<double>& scales, bool aligns_corners) {
  Resizing resizing = {site.stored(0).sizes(), std::vector<double>(site.stored(0).rank(), 1)};
  for (size_t entry = 0; const int64_t axis : resized_axes(site, scales.size())) {
    const double scale = resizing.scales[axis] = scales[entry++];
    if (!resizing.shape[axis].is_fixed()) {
      resizing.shape[axis] = scaled_size(resizing.shape[axis], scale, aligns_corners);
      continue;
    }
    const float extent =
        static_cast<float>(resizing.shape[axis].fixed()) * static_cast<float>(scale);
    if (!(scale > 0 && extent < 0x1p31F)) {
      throw UserError("the scale cannot be {}", scale);
    }
    if (aligns_corners && extent != std::floor(extent)) {
      throw UserError(
          "align_corners with a scale that gives the fractional size {} is ambiguous: runtimes "
          "disagree on it\n  give sizes instead of scales",
          extent);
    }
    resizing.shape[axis] = static_cast<int64_t>(extent);
  }
  return resizing;
}

/// One scale for all the axes, at which the image fits into `shape` or covers it.
Resizing in_proportion(const Site& site, const Sizes& shape, const Integers& axes,
                       const std::string& policy) {
  if ((policy != "not_larger" && policy != "not_smaller") || site.stored(0).type.elements() == 0 ||
      axes.empty()) {
    throw UserError("{} cannot be resized by the policy '{}'", to_string(site.stored(0).type),
                    policy);
  }
  const Shape& input = site.stored(0).shape();
  std::vector<float> ratios;
  for (const int64_t axis : axes) {
    ratios.push_back(static_cast<float>(shape[axis].fixed()) / static_cast<float>(input[axis]));
  }
  const float scale = policy == "not_larger" ? std::ranges::min(ratios) : std::ranges::max(ratios);
  Resizing resizing{input, std::vector<double>(input.size(), 1)};
  for (const int64_t axis : axes) {
    resizing.scales[axis] = scale;
    resizing.shape[axis] =
        literal(DType::I32, std::round(scale * static_cast<float>(input[axis])))->literal;
  }
  return resizing;
}

Resizing resizing_of(const Site& site, bool aligns_corners) {
  const std::string policy = site.text("keep_aspect_ratio_policy", "stretch");
  if (site.has_attribute("scales")) {
    return by_scales(site, site.numbers("scales"), aligns_corners);
  }
  if (site.has(3) && site.stored(3).type.elements() > 0) {
    const Sizes sizes = site.constant_sizes(3);
    Resizing resizing = {site.stored(0).sizes()};
    for (size_t entry = 0; const int64_t axis : resized_axes(site, sizes.size())) {
      resizing.shape[axis] = sizes[entry++];
    }
    return policy == "stretch"
               ? resizing
               : in_proportion(site, resizing.shape, resized_axes(site, sizes.size()), policy);
  }
  const Tensor given = site.constant(site.opset < 11 ? 1 : 2);
  check_limit(given.size(), max_rank, "scales");
  std::vector<double> scales;
  for (int64_t entry = 0; entry < given.size(); ++entry) {
    scales.push_back(given.number(entry));
  }
  return by_scales(site, scales, aligns_corners);
}

std::string nearest_rule(const Site& site, const Resizing& resizing) {
  if (site.opset < 11) {
    const auto shrinks = [](double scale) { return scale < 1; };
    const auto grows = [](double scale) { return scale > 1; };
    if (std::ranges::none_of(resizing.scales, shrinks)) {
      return "floor";
    }
    if (std::ranges::any_of(resizing.scales, grows) && site.text("mode", "nearest") == "nearest") {
      throw UserError("shrinking one axis while enlarging another needs opset 11");
    }
    return "ceil";
  }
  const std::string rule = site.text("nearest_mode", "round_prefer_floor");
  if (rule == "round_prefer_floor") {
    return "half_down";
  }
  return rule == "round_prefer_ceil" ? "half_up" : rule;
}

Results translate_resize(const Site& site) {
  const std::string coordinates =
      site.text("coordinate_transformation_mode", site.opset < 11 ? "asymmetric" : "half_pixel");
  if (coordinates == "tf_crop_and_resize") {
    throw UserError(
        "tf_crop_and_resize is not supported\n  export the crop as a Slice, or as RoiAlign");
  }
  site.ignore("extrapolation_value", "it is for cropping, which is refused");
  const Resizing resizing = resizing_of(site, coordinates == "align_corners");
  const std::string mode = site.text("mode", "nearest");
  const Attributes attributes = {{"shape", resizing.shape},
                                 {"scales", resizing.scales},
                                 {"mode", mode == "bilinear" ? "linear" : mode},
                                 {"coordinates", coordinates},
                                 {"nearest", nearest_rule(site, resizing)},
                                 {"cubic_coefficient", site.number("cubic_coeff_a", -0.75)},
                                 {"antialias", site.flag("antialias")},
                                 {"exclude_outside", site.flag("exclude_outside")}};
  return mode == "nearest" ? site.move("resize", {site.stored(0)}, attributes)
                           : site.apply_all("resize", {site.input(0)}, attributes);
}

}  // namespace

std::vector<Rule> resize_rules() {
  return {
      {"Resize", 4, translate_resize},
      {"Upsample", 2, translate_resize},
  };
}

}  // namespace whet::onnx
