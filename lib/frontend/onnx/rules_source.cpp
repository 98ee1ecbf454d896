// Operators whose results depend on no data.
#include <algorithm>
#include <cmath>

#include "model_limits.h"
#include "onnx/rules.h"
#include "ranges.h"

namespace whet::onnx {
namespace {

Value integer_constant(const Site& site, const Shape& shape, const Integers& values) {
  return site.graph().constant(Tensor::of_words({DType::I64, shape}, values));
}

Value float_constant(const Site& site, const Shape& shape, const std::vector<double>& values) {
  return site.graph().constant(
      Tensor::of_floats(shape, std::vector<float>(values.begin(), values.end())));
}

std::optional<Value> tensor_attribute(const Site& site) {
  const std::optional<Tensor> value = site.tensor("value");
  return value ? std::optional(site.graph().constant(*value)) : std::nullopt;
}

Results translate_constant(const Site& site) {
  if (const std::optional<Value> value = tensor_attribute(site)) {
    return {*value};
  }
  if (site.has_attribute("value_int")) {
    return {integer_constant(site, {}, {site.integer("value_int")})};
  }
  if (site.has_attribute("value_ints")) {
    const Integers values = site.integers("value_ints");
    return {integer_constant(site, {std::ssize(values)}, values)};
  }
  if (site.has_attribute("value_floats")) {
    const std::vector<double> values = site.numbers("value_floats");
    return {float_constant(site, {std::ssize(values)}, values)};
  }
  return {float_constant(site, {}, {site.number("value_float")})};
}

Results translate_constant_of_shape(const Site& site) {
  const Value value = tensor_attribute(site).value_or(site.scalar(DType::F32, 0));
  const Sizes shape = site.constant_sizes(0);
  check_shape(shape.most());
  return {site.apply("expand", {site.reshape(value, {})}, {{"shape", shape}})};
}

Results translate_shape(const Site& site) {
  const Sizes shape = site.stored(0).sizes();
  const int64_t rank = std::ssize(shape);
  const auto place = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = place(site.integer("start", 0));
  const int64_t end = std::max(start, place(site.integer("end", rank)));
  return {site.graph().list(DType::I64, Sizes(shape.begin() + start, shape.begin() + end))};
}

Results translate_size(const Site& site) {
  Graph& graph = site.graph();
  return {graph.reshape(graph.list(DType::I64, {site.stored(0).sizes().count()}), {})};
}

/// The vector 0, 1, 2 and so on.
Value counting(const Site& site, DType dtype, const Size& count) {
  site.graph().begin("range");
  return site.graph().compute({count},
                              [&](const Indices& at) { return cast(dtype, position(at[0])); });
}

Size length_of_range(const Site& site) {
  const Value start = site.input(0);
  if (const std::optional<Size> length =
          varying_range_length(site.graph(), start, site.input(1), site.input(2))) {
    return *length;
  }
  const double distance = site.constant_number(1) - site.constant_number(0);
  // The count follows the type's own arithmetic, in which 0.3 / 0.1 is not what it is in double.
  const double steps = start.dtype() == DType::F32 ? static_cast<float>(distance) /
                                                         static_cast<float>(site.constant_number(2))
                                                   : distance / site.constant_number(2);
  if (!std::isfinite(steps) || steps > max_elements) {
    throw UserError("the range has no end, or more than {} elements", max_elements);
  }
  return static_cast<int64_t>(std::max(std::ceil(steps), 0.0));
}

Results translate_range(const Site& site) {
  site.ignore("stash_type", "it is for float16 bounds, and those are read as float32");
  const Value start = site.input(0);
  const Value counts = counting(site, start.dtype(), length_of_range(site));
  const Value offsets = site.apply("mul", {counts, site.reshape(site.input(2), {})});
  return {site.apply("add", {offsets, site.reshape(start, {})})};
}

Results translate_eye_like(const Site& site) {
  const Value input = site.input(0);
  if (input.rank() != 2) {
    throw UserError("the input must be a matrix, not {}", to_string(input.type));
  }
  const Value rows = counting(site, DType::I64, input.size(0));
  const Value columns =
      site.apply("add", {rows, integer_constant(site, {}, {site.integer("k", 0)})});
  const Value diagonal = site.apply("one_hot", {columns}, {{"depth", input.size(1).fixed()}});
  return {site.cast(diagonal,
                    site.has_attribute("dtype") ? dtype_of(site.integer("dtype")) : input.dtype())};
}

}  // namespace

std::vector<Rule> source_rules() {
  return {
      {"Constant", 0, translate_constant}, {"ConstantOfShape", 1, translate_constant_of_shape},
      {"EyeLike", 1, translate_eye_like},  {"Range", 3, translate_range},
      {"Shape", 1, translate_shape},       {"Size", 1, translate_size},
  };
}

}  // namespace whet::onnx
