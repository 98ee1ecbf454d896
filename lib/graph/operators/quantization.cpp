#include "operators/quantization.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "operators/families.h"
#include "operators/integer_curves.h"
#include "whet/support/error.h"

namespace whet {
namespace {

/// One of a quantization's lists as floats, at an element of the tensor that it describes.
template <typename Number>
Expr parameter_at(Graph& graph, const std::vector<Number>& numbers, int axis,
                  const Indices& point) {
  if (numbers.size() == 1) {
    return graph.scalar(DType::F32, static_cast<double>(numbers[0]));
  }
  const std::vector<float> floats(numbers.begin(), numbers.end());
  return graph.constant(Tensor::of_floats({std::ssize(floats)}, floats))({point[axis]});
}

const Value& first_quantized(const Call& call) {
  size_t index = 0;
  while (!call.has_input(index) || !call.input(index).quantization) {
    if (++index >= call.inputs.size()) {
      throw UserError("the result needs a quantization: a scale and a zero point");
    }
  }
  return call.input(index);
}

DType result_dtype(const Call& call) {
  return call.output_dtype ? *call.output_dtype : first_quantized(call).dtype();
}

const Quantization& result_quantization(const Call& call) {
  return call.output_quantization ? *call.output_quantization : *first_quantized(call).quantization;
}

std::vector<Value> define_quantize(Graph& graph, const Call& call) {
  return {quantize(graph, call.input(0), call.output_dtype.value_or(DType::I8),
                   result_quantization(call), rounding_of(call))};
}

std::vector<Value> define_dequantize(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  if (!input.quantization && input.dtype() != DType::F32) {
    throw UserError("the input, {}, has no quantization", to_string(input.type));
  }
  return {dequantize(graph, input)};
}

std::vector<Value> define_requantize(Graph& graph, const Call& call) {
  return {requantize(graph, call.input(0), result_encoding(call), rounding_of(call))};
}

}  // namespace

Rounding rounding_of(const Call& call) {
  return call.text("rounding") == "even" ? Rounding::Even : Rounding::TfLite;
}

int64_t Encoding::nearest(float real) const {
  const double stored = std::round(real / scale) + static_cast<double>(zero_point);
  return static_cast<int64_t>(
      std::fmin(std::fmax(stored, static_cast<double>(min_of(dtype))), max_of(dtype)));
}

Encoding encoding_of(const Value& value) {
  if (!value.quantization) {
    throw UserError("{} has no quantization, which it needs here", to_string(value.type));
  }
  if (value.quantization->per_axis()) {
    throw UserError("{} has {} scales, where only one is supported", to_string(value.type),
                    value.quantization->scales.size());
  }
  return {value.dtype(), value.quantization->scales[0], value.quantization->zero_points[0]};
}

Encoding result_encoding(const Call& call) {
  const Quantization& quantization = result_quantization(call);
  if (quantization.per_axis()) {
    throw UserError("the result has {} scales, where only one is supported",
                    quantization.scales.size());
  }
  const DType dtype = result_dtype(call);
  in_context("the result", [&] { check_quantization({dtype, {}}, quantization); });
  return {dtype, quantization.scales[0], quantization.zero_points[0]};
}

bool has_quantized_result(const Call& call) {
  if (call.output_quantization) {
    return true;
  }
  const auto any_input = [&](auto test) {
    return std::ranges::any_of(call.inputs,
                               [&](const auto& input) { return input && test(*input); });
  };
  return any_input([](const Value& input) { return input.quantization.has_value(); }) &&
         !any_input([](const Value& input) { return input.dtype() == DType::F32; }) &&
         size_of(result_dtype(call)) <= 2 && result_dtype(call) != DType::Bool;
}

Value with_encoding(Value value, const Encoding& encoding) {
  value.quantization = encoding.quantization();
  return value;
}

void check_quantization(const TensorType& type, const Quantization& quantization) {
  const auto& [scales, zero_points, axis] = quantization;
  if (is_float(type.dtype) || type.dtype == DType::Bool || type.dtype == DType::I64 ||
      type.dtype == DType::U32 || type.dtype == DType::U64) {
    throw UserError("{} values cannot be quantized", long_name_of(type.dtype));
  }
  if (scales.empty() || scales.size() != zero_points.size()) {
    throw UserError("the quantization has {} scales and {} zero points", scales.size(),
                    zero_points.size());
  }
  if (quantization.per_axis() &&
      (axis < 0 || axis >= std::ssize(type.shape) || type.shape[axis] != std::ssize(scales))) {
    throw UserError("{} scales do not suit axis {} of {}", scales.size(), axis, to_string(type));
  }
  for (const float scale : scales) {
    // Converters give a channel of zeros the scale 0.
    if (!std::isfinite(scale) || scale < 0 || (scale == 0 && !quantization.per_axis())) {
      throw UserError("the scale {} is not a positive number", scale);
    }
  }
  for (const int64_t zero_point : zero_points) {
    if (zero_point < min_of(type.dtype) || zero_point > max_of(type.dtype)) {
      throw UserError("the zero point {} does not fit in {}", zero_point, long_name_of(type.dtype));
    }
  }
}

Multiplier multiplier_of(double factor) {
  if (std::isnan(factor) || std::abs(factor) >= 0x1p30) {
    throw UserError("the scales give the factor {}, too large for integer arithmetic", factor);
  }
  int exponent = 0;
  int64_t significand = std::llround(std::frexp(factor, &exponent) * 0x1p31);
  if (significand == int64_t{1} << 31) {
    significand /= 2;
    ++exponent;
  }
  return exponent < -31 ? Multiplier{} : Multiplier{significand, exponent};
}

Multiplier shortened(const Multiplier& multiplier) {
  return {std::min((multiplier.significand + (1 << 15)) >> 16, max_of(DType::I16)),
          multiplier.exponent};
}

Expr rescale(Graph& graph, const Expr& value, const Multiplier& multiplier) {
  return make(Op::Rescale,
              {value, graph.scalar(DType::I32, static_cast<double>(multiplier.significand)),
               graph.scalar(DType::I32, static_cast<double>(multiplier.exponent))});
}

Expr rescale(Graph& graph, const Expr& value, double factor) {
  return rescale(graph, factor < 0 ? -value : value, multiplier_of(std::abs(factor)));
}

Expr centered(Graph& graph, const Expr& stored, int64_t zero_point) {
  return cast(DType::I32, stored) - graph.scalar(DType::I32, static_cast<double>(zero_point));
}

Expr encoded(Graph& graph, const Expr& value, const Encoding& encoding) {
  const Expr sum = value + graph.scalar(DType::I32, static_cast<double>(encoding.zero_point));
  return encoding.dtype == DType::I32 ? sum : saturate(encoding.dtype, sum);
}

Expr rounded(const Expr& steps, const Expr& zero_point, DType dtype, Rounding rounding) {
  if (rounding == Rounding::Even) {
    return cast(dtype, make(Op::Round, {steps}) + zero_point);
  }
  // Adding a whole half would carry the float just below 0.5 up to 1.
  const double almost_half = std::nextafter(0.5F, 0.0F);
  const Expr size = make(Op::Floor, {make(Op::Abs, {steps}) + almost_half});
  return cast(dtype, select(less(steps, 0), -size, size) + zero_point);
}

Value quantize(Graph& graph, const Value& real, DType dtype, const Quantization& quantization,
               Rounding rounding) {
  if (real.dtype() != DType::F32) {
    throw UserError("only float32 values can be quantized, not {}", to_string(real.type));
  }
  check_quantization({dtype, real.type.shape}, quantization);
  Value result = graph.compute(real.sizes(), [&](const Indices& point) {
    const Expr scale = parameter_at(graph, quantization.scales, quantization.axis, point);
    const Expr zero = parameter_at(graph, quantization.zero_points, quantization.axis, point);
    return rounded(real(point) / scale, zero, dtype, rounding);
  });
  result.quantization = quantization;
  return result;
}

Value dequantize(Graph& graph, const Value& value) {
  if (!value.quantization) {
    return value;
  }
  const Quantization& quantization = *value.quantization;
  check_quantization(value.type, quantization);
  return graph.compute(value.sizes(), [&](const Indices& point) {
    const Expr zero = parameter_at(graph, quantization.zero_points, quantization.axis, point);
    const Expr scale = parameter_at(graph, quantization.scales, quantization.axis, point);
    return (cast(DType::F32, value(point)) - zero) * scale;
  });
}

Value requantize(Graph& graph, const Value& value, const Encoding& encoding, Rounding rounding) {
  const Encoding source = encoding_of(value);
  if (source == encoding) {
    return value;
  }
  if (rounding == Rounding::Even) {
    return quantize(graph, dequantize(graph, value), encoding.dtype, encoding.quantization(),
                    rounding);
  }
  const double factor = static_cast<double>(source.scale) / encoding.scale;
  const Value result = graph.compute(value.sizes(), [&](const Indices& point) {
    const Expr steps = centered(graph, value(point), source.zero_point);
    return encoded(graph, rescale(graph, steps, factor), encoding);
  });
  return with_encoding(result, encoding);
}

Value every_stored_value(Graph& graph, const Encoding& encoding) {
  ensure(size_of(encoding.dtype) == 1, "tables are for 8-bit values");
  std::vector<Word> words(256);
  std::iota(words.begin(), words.end(), min_of(encoding.dtype));
  return graph.constant(Tensor::of_words({encoding.dtype, {256}}, words), encoding.quantization());
}

Value look_up(Graph& graph, const Value& table, const Value& input) {
  Value result = graph.compute(input.sizes(), [&](const Indices& point) {
    const Expr entry = cast(DType::I32, input(point)) - static_cast<double>(min_of(input.dtype()));
    return table.gathered({Index(0)}, {entry});
  });
  result.quantization = table.quantization;
  return result;
}

std::vector<Value> through_floats(Graph& graph, const Call& call, const Definition& define) {
  Call real{.inputs = call.inputs, .attributes = call.attributes};
  for (std::optional<Value>& input : real.inputs) {
    if (input) {
      input = dequantize(graph, *input);
    }
  }
  const bool quantizes = has_quantized_result(call);
  if (!quantizes) {
    real.output_dtype = call.output_dtype;
  }
  std::vector<Value> results = define(graph, real);
  for (Value& result : results) {
    if (quantizes && result.dtype() == DType::F32) {
      result =
          quantize(graph, result, result_dtype(call), result_quantization(call), rounding_of(call));
    }
  }
  return results;
}

std::vector<Value> through_table(Graph& graph, const Call& call, const Definition& define) {
  const Value& input = call.input(0);
  if (is_curve_in_16_bits(call)) {
    return {interpolated_curve(graph, call, define)};
  }
  if (call.inputs.size() > 1 || size_of(input.dtype()) > 1 ||
      first_quantized(call).quantization->per_axis()) {
    return through_floats(graph, call, define);
  }
  Call ahead = call;
  ahead.inputs[0] = every_stored_value(graph, encoding_of(input));
  return {look_up(graph, through_floats(graph, ahead, define)[0], input)};
}

std::vector<Value> on_stored_values(Graph& graph, const Call& call, const Definition& define) {
  if (!has_quantized_result(call)) {
    return through_floats(graph, call, define);
  }
  const Encoding encoding = result_encoding(call);
  Call stored = call;
  for (std::optional<Value>& input : stored.inputs) {
    if (input && input->quantization) {
      input = requantize(graph, *input, encoding, rounding_of(call));
    }
  }
  std::vector<Value> results = define(graph, stored);
  for (Value& result : results) {
    if (result.dtype() == encoding.dtype) {
      result.quantization = encoding.quantization();
    }
  }
  return results;
}

std::vector<Value> by_definition(Graph& graph, const Call& call, const Definition& define) {
  return define(graph, call);
}

std::vector<Operator> quantization_operators() {
  return {
      {.name = "quantize",
       .inputs = {"input"},
       .summary = "Stores floats as integers, with the result's type and quantization.",
       .define = define_quantize,
       .quantized = by_definition},
      {.name = "dequantize",
       .inputs = {"input"},
       .summary = "The floats that quantized values stand for.",
       .define = define_dequantize,
       .quantized = by_definition},
      {.name = "requantize",
       .inputs = {"input"},
       .summary = "Changes quantized values to the result's type and quantization.",
       .define = define_requantize,
       .quantized = by_definition},
  };
}

}  // namespace whet
