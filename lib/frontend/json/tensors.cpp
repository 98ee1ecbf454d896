#include "json/tensors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "model_limits.h"
#include "whet/support/npy.h"
#include "whet/support/random.h"
#include "whet/support/text.h"

namespace whet::json {
namespace {

constexpr float largest_half = 65504;

Word word_for(const Field& source, double number, DType dtype) {
  const bool fits =
      is_float(dtype) ? std::abs(number) <=
                            (dtype == DType::F16 ? largest_half : std::numeric_limits<float>::max())
                      : std::trunc(number) == number && std::abs(number) < 0x1p53 &&
                            number >= lowest_number(dtype) && number <= highest_number(dtype);
  if (!fits) {
    source.fail(fmt::format("{} cannot be stored as {}", number, long_name_of(dtype)));
  }
  return is_float(dtype) ? word_of(static_cast<float>(number), dtype) : static_cast<Word>(number);
}

Shape shape_of(const Field& list) {
  Shape shape;
  std::ranges::transform(list.list(), std::back_inserter(shape), &Field::integer);
  in_context(list.place(), [&] { check_shape(shape); });
  return shape;
}

Tensor listed(const Field& values, DType dtype) {
  const NumberArray array = values.numbers();
  std::vector<Word> words;
  words.reserve(array.numbers.size());
  for (const double number : array.numbers) {
    words.push_back(word_for(values, number, dtype));
  }
  in_context(values.place(), [&] { check_shape(array.shape); });
  return Tensor::of_words({dtype, array.shape}, words);
}

Tensor from_file(const Field& file, const std::filesystem::path& folder, DType dtype) {
  std::string name = file.text();
  std::ranges::replace(name, '\\', '/');
  const std::filesystem::path path = std::filesystem::path(name).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == "..") {
    file.fail(fmt::format("'{}' is not a file in the description's folder or below it", name));
  }
  return in_context(file.place(), [&] { return read_npy(folder / path, dtype); });
}

/// Weights get He's range, under which a layer and a ReLU keep the size of their input.
std::pair<double, double> default_range(const TensorType& type) {
  if (!is_float(type.dtype)) {
    return {std::max(lowest_number(type.dtype), -127.0),
            std::min(highest_number(type.dtype), 127.0)};
  }
  double bound = 0.1;
  if (type.shape.size() > 1 && type.elements() > 0) {
    const int64_t fan_in = type.elements() / type.shape[0];
    bound = std::sqrt(6.0 / static_cast<double>(fan_in));
  }
  return {-bound, bound};
}

std::pair<double, double> range_of(const Field& range, DType dtype) {
  const std::vector<Field> ends = range.list();
  if (ends.size() != 2 || ends[0].number() > ends[1].number()) {
    range.fail("expected [lowest, highest]");
  }
  for (const Field& end : ends) {
    word_for(end, end.number(), dtype);
  }
  return {ends[0].number(), ends[1].number()};
}

/// Descriptions rely on these very numbers: docs/models.md gives the formula, which is frozen.
Tensor seeded(const Field& object, const TensorType& type) {
  const std::optional<Field> range = object.find("range");
  const auto [low, high] = range ? range_of(*range, type.dtype) : default_range(type);
  Random random(object.at("seed").integer());
  std::string bytes(type.bytes(), '\0');
  for (int64_t offset = 0, count = type.elements(); offset < count; ++offset) {
    const Word word =
        is_float(type.dtype)
            ? word_of(static_cast<float>(low + ((high - low) * random.fraction())), type.dtype)
            : random.between(static_cast<Word>(low), static_cast<Word>(high));
    write_word(bytes.data(), type.dtype, offset, word);
  }
  return {type, std::move(bytes)};
}

/// Scales under which the largest magnitude, of the tensor or of each first index, is 127 steps.
Quantization fitted(const Field& scheme, const Tensor& reals, DType dtype) {
  const std::string name = lower_case(scheme.text());
  if (name != "per_channel" && name != "per_tensor") {
    scheme.fail(R"(expected "per_channel", "per_tensor", or an object with a scale)");
  }
  if (dtype != DType::I8 && dtype != DType::U8) {
    scheme.fail(fmt::format("'{}' is for int8 and uint8", name));
  }
  const bool apart = name == "per_channel" && reals.size() > 0 && !reals.shape().empty();
  std::vector<float> scales(apart ? reals.shape()[0] : 1);
  const int64_t channel_size = reals.size() / std::ssize(scales);
  for (int64_t offset = 0; offset < reals.size(); ++offset) {
    float& scale = scales[offset / channel_size];
    scale = std::max(scale, std::abs(float_of(reals.word(offset))) / 127);
  }
  std::ranges::replace(scales, 0.0F, 1.0F);
  return {scales, std::vector<int64_t>(scales.size(), dtype == DType::U8 ? 128 : 0)};
}

}  // namespace

std::optional<DType> dtype_in(const Field& object) {
  const std::optional<Field> type = object.find("type");
  if (!type) {
    return object.find("quantization") ? std::optional(DType::I8) : std::nullopt;
  }
  const std::optional<DType> dtype = parse_dtype(lower_case(type->text()));
  if (!dtype) {
    type->fail(
        fmt::format("there is no type '{}'\n  the types are float32, float16, int8, uint8, int16, "
                    "int32, int64 and bool",
                    type->text()));
  }
  return dtype;
}

std::optional<Quantization> quantization_in(const Field& object) {
  const std::optional<Field> field = object.find("quantization");
  if (!field) {
    return std::nullopt;
  }
  field->allow_keys({"scale", "zero_point", "axis"});
  Quantization quantization;
  for (const Field& scale : field->at("scale").one_or_more()) {
    quantization.scales.push_back(float_of(word_for(scale, scale.number(), DType::F32)));
  }
  std::vector<int64_t>& zeros = quantization.zero_points;
  if (const std::optional<Field> zero = field->find("zero_point")) {
    std::ranges::transform(zero->one_or_more(), std::back_inserter(zeros), &Field::integer);
  }
  if (zeros.size() <= 1) {
    zeros = std::vector<int64_t>(quantization.scales.size(), zeros.empty() ? 0 : zeros[0]);
  }
  if (const std::optional<Field> axis = field->find("axis"); axis && quantization.per_axis()) {
    quantization.axis = static_cast<int>(word_for(*axis, axis->number(), DType::I32));
  }
  return quantization;
}

Tensor scalar_of(const Field& number, DType dtype) {
  return listed(number, dtype);
}

Value Constants::read(const Field& object, std::vector<std::string> other_keys) {
  other_keys.insert(other_keys.end(),
                    {"type", "shape", "quantization", "seed", "range", "file", "values"});
  object.allow_keys(other_keys);
  const DType dtype = dtype_in(object).value_or(DType::F32);
  const std::optional<Field> scheme = object.find("quantization");
  if (!scheme) {
    return graph_.constant(elements(object, dtype));
  }
  const bool of_reals = scheme->is_text() || object.find("seed");
  const Tensor tensor = elements(object, of_reals ? DType::F32 : dtype);
  const Quantization quantization =
      scheme->is_text() ? fitted(*scheme, tensor, dtype) : quantization_in(object).value();
  in_context(scheme->place(), [&] { check_quantization({dtype, tensor.shape()}, quantization); });
  if (!of_reals) {
    return graph_.constant(tensor, quantization);
  }
  const auto quantized_in = [&](Graph& graph) {
    return apply(graph, "quantize",
                 {.inputs = {graph.constant(tensor)},
                  .output_dtype = dtype,
                  .output_quantization = quantization})[0];
  };
  // A graph keeps all its constants, so the reals go into the model's only if they are too many to
  // be quantized ahead.
  Graph scratch;
  const Value steps = quantized_in(scratch);
  const std::optional<Tensor> known = scratch.constant_of(steps);
  return known ? graph_.constant(*known, steps.quantization) : quantized_in(graph_);
}

Tensor Constants::elements(const Field& object, DType dtype) {
  const std::optional<Field> file = object.find("file");
  const std::optional<Field> values = object.find("values");
  const bool has_seed = object.find("seed").has_value();
  if (std::ranges::count(std::array{has_seed, file.has_value(), values.has_value()}, true) != 1) {
    object.fail("a constant needs exactly one of 'seed', 'file' and 'values'");
  }
  if (has_seed) {
    const TensorType type{dtype, shape_of(object.at("shape"))};
    seeded_elements_ += type.elements();
    in_context(object.place(),
               [&] { check_limit(seeded_elements_, max_seeded_elements, "seeded elements"); });
    return seeded(object, type);
  }
  if (object.find("range")) {
    object.fail("'range' goes only with 'seed'");
  }
  Tensor tensor = file ? from_file(*file, folder_, dtype) : listed(object.at("values"), dtype);
  const std::optional<Field> wanted = object.find("shape");
  if (!wanted) {
    return tensor;
  }
  // Only a flat list takes another shape: for an array, that would hide a transposition.
  const Shape shape = shape_of(*wanted);
  if (shape != tensor.shape() &&
      (tensor.shape().size() > 1 || element_count(shape) != tensor.size())) {
    wanted->fail(fmt::format("the shape is {}, but the data's is {}", to_string(shape),
                             to_string(tensor.shape())));
  }
  return tensor.reshaped(shape);
}

}  // namespace whet::json
