// Operators that work element by element.
#include <cmath>
#include <limits>

#include "onnx/patterns.h"
#include "onnx/rules.h"
#include "whet/support/error.h"

namespace whet::onnx {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The table's operator has the same inputs, attributes and defaults.
Translation same_as(const char* name, const std::vector<std::string_view>& attributes = {}) {
  return [name, attributes](const Site& site) {
    return site.apply_all(name, site.all_inputs(), site.passed_on(attributes));
  };
}

Value combined(const Site& site, const char* name) {
  Value result = site.input(0);
  for (size_t index = 1; index < site.inputs.size(); ++index) {
    result = site.apply(name, {result, site.input(index)});
  }
  return result;
}

/// For any number of inputs.
Translation folded_by(const char* name) {
  return [name](const Site& site) { return Results{combined(site, name)}; };
}

Results translate_mean(const Site& site) {
  const Value sum = combined(site, "add");
  return {
      site.apply("div", {sum, site.scalar(sum.dtype(), static_cast<double>(site.inputs.size()))})};
}

Results translate_div(const Site& site) {
  if (const std::optional<Value> normalized = as_layer_norm(site)) {
    return {*normalized};
  }
  const Value dividend = site.input(0);
  const Value divisor = site.input(1);
  if (divisor.type == TensorType{DType::F32, {}} && site.graph().is_constant(divisor) &&
      feeds_approximation(site.scope, site.node)) {
    const auto factor = static_cast<float>(1 / site.constant_number(1));
    if (std::isnormal(factor)) {
      return {site.apply("mul", {dividend, site.scalar(DType::F32, factor)})};
    }
  }
  return {site.apply("div", {dividend, divisor})};
}

Results translate_bit_shift(const Site& site) {
  const std::string direction = site.text("direction");
  if (direction != "LEFT" && direction != "RIGHT") {
    throw UserError("the direction must be LEFT or RIGHT, not '{}'", direction);
  }
  return {site.apply(direction == "LEFT" ? "shift_left" : "shift_right", site.all_inputs())};
}

Results translate_mod(const Site& site) {
  return {
      site.apply(site.flag("fmod") ? "remainder" : "floor_mod", {site.input(0), site.input(1)})};
}

/// Clamps the integers of a quantized value, to the steps nearest to real bounds.
Value clamp_stored(const Site& site, Value value, double low, double high) {
  const Quantization quantization = *std::exchange(value.quantization, std::nullopt);
  const auto step = [&](double bound) {
    return std::nearbyint(static_cast<float>(bound) / quantization.scales[0]) +
           static_cast<double>(quantization.zero_points[0]);
  };
  if (step(low) > lowest_number(value.dtype()) || step(high) < highest_number(value.dtype())) {
    value = site.apply("clip", {value}, {{"min", step(low)}, {"max", step(high)}});
  }
  value.quantization = quantization;
  return value;
}

Results translate_relu(const Site& site) {
  const Value& input = site.stored(0);
  if (input.quantization && !input.quantization->per_axis()) {
    return {clamp_stored(site, input, 0, infinity)};
  }
  return {site.apply("relu", {site.input(0)})};
}

Results translate_clip(const Site& site) {
  const Value& input = site.stored(0);
  const auto is_plain = [&](size_t index) {
    // A double does not hold every int64.
    return !site.has(index) ||
           (site.graph().is_constant(site.stored(index)) && input.dtype() != DType::I64);
  };
  if (!is_plain(1) || !is_plain(2)) {
    const Value raised =
        site.has(1) ? site.apply("max", {site.input(0), site.input(1)}) : site.input(0);
    return {site.has(2) ? site.apply("min", {raised, site.input(2)}) : raised};
  }
  const double low = site.has(1) ? site.constant_number(1) : site.number("min", -infinity);
  const double high = site.has(2) ? site.constant_number(2) : site.number("max", infinity);
  if (site.destination && input.quantization == site.destination->quantization) {
    return {clamp_stored(site, input, low, high)};
  }
  return {site.apply("clip", {site.input(0)}, {{"min", low}, {"max", high}})};
}

Results translate_is_inf(const Site& site) {
  const Value input = site.input(0);
  const auto is = [&](const char* attribute, double value) {
    const double sought = site.flag(attribute, true) ? value : std::nan("");
    return site.apply("equal", {input, site.scalar(DType::F32, sought)});
  };
  return {site.apply("or", {is("detect_positive", infinity), is("detect_negative", -infinity)})};
}

Results translate_shrink(const Site& site) {
  return {site.apply("shrink", {site.input(0)},
                     {{"threshold", site.number("lambd", 0.5)}, {"bias", site.number("bias", 0)}})};
}

Results translate_gelu(const Site& site) {
  const std::string formula = site.text("approximate", "none");
  if (formula != "none" && formula != "tanh") {
    throw UserError("the approximation '{}' is not supported", formula);
  }
  return {site.apply("gelu", {site.input(0)}, {{"approximate", formula == "tanh"}})};
}

template <bool approximate>
Results translate_biased_gelu(const Site& site) {
  return {site.apply("gelu", {combined(site, "add")}, {{"approximate", approximate}})};
}

Results translate_quick_gelu(const Site& site) {
  return {site.apply("swish", {site.input(0)}, {{"alpha", site.number("alpha", 1.702)}})};
}

Results cast_to(const Site& site, DType dtype) {
  site.ignore("saturate", "it is for 8-bit floats, which are refused");
  site.ignore("round_mode", "it is for 8-bit floats, which are refused");
  return {site.cast(site.input(0), dtype)};
}

Results translate_cast(const Site& site) {
  return cast_to(site, dtype_of(site.integer("to")));
}

Results translate_cast_like(const Site& site) {
  const Value& model = site.stored(1);
  return cast_to(site, model.quantization ? DType::F32 : model.dtype());
}

Results translate_identity(const Site& site) {
  return {site.stored(0)};
}

Results translate_dropout(const Site& site) {
  site.ignore("ratio", "nothing is dropped in inference");
  site.ignore("seed", "nothing is dropped in inference");
  const bool training = site.has(2) && site.constant_number(2) != 0;
  if (training && !(site.has(1) && site.constant_number(1) == 0)) {
    throw UserError("it is in training mode\n  export the model for inference");
  }
  if (!site.uses_output(1)) {
    return {site.stored(0)};
  }
  const Value kept = site.scalar(site.opset < 10 ? DType::F32 : DType::Bool, 1);
  return {site.stored(0), site.apply("expand", {kept}, {{"shape", site.stored(0).sizes()}})};
}

}  // namespace

std::vector<Rule> elementwise_rules() {
  return {
      {"Abs", 1, same_as("abs")},
      {"Acos", 1, same_as("acos")},
      {"Acosh", 1, same_as("acosh")},
      {"Add", 2, same_as("add")},
      {"And", 2, same_as("and")},
      {"Asin", 1, same_as("asin")},
      {"Asinh", 1, same_as("asinh")},
      {"Atan", 1, same_as("atan")},
      {"Atanh", 1, same_as("atanh")},
      {"BitShift", 2, translate_bit_shift},
      {"BitwiseAnd", 2, same_as("and")},
      {"BitwiseNot", 1, same_as("not")},
      {"BitwiseOr", 2, same_as("or")},
      {"BitwiseXor", 2, same_as("xor")},
      {"Cast", 1, translate_cast},
      {"CastLike", 2, translate_cast_like},
      {"Ceil", 1, same_as("ceil")},
      {"Celu", 1, same_as("celu", {"alpha"})},
      {"Clip", 3, translate_clip},
      {"Cos", 1, same_as("cos")},
      {"Cosh", 1, same_as("cosh")},
      {"Div", 2, translate_div},
      {"Dropout", 3, translate_dropout},
      {"Elu", 1, same_as("elu", {"alpha"})},
      {"Equal", 2, same_as("equal")},
      {"Erf", 1, same_as("erf")},
      {"Exp", 1, same_as("exp")},
      {"Expm1", 1, same_as("expm1")},
      {"Floor", 1, same_as("floor")},
      {"Gelu", 1, translate_gelu},
      {"Greater", 2, same_as("greater")},
      {"GreaterOrEqual", 2, same_as("greater_equal")},
      {"HardSigmoid", 1, same_as("hard_sigmoid", {"alpha", "beta"})},
      {"HardSwish", 1, same_as("hard_swish")},
      {"Identity", 1, translate_identity},
      {"IsInf", 1, translate_is_inf},
      {"IsNaN", 1, same_as("is_nan")},
      {"LeakyRelu", 1, same_as("leaky_relu", {"alpha"})},
      {"Less", 2, same_as("less")},
      {"LessOrEqual", 2, same_as("less_equal")},
      {"Log", 1, same_as("log")},
      {"Log1p", 1, same_as("log1p")},
      {"Max", any_number, folded_by("max")},
      {"Mean", any_number, translate_mean},
      {"Min", any_number, folded_by("min")},
      {"Mish", 1, same_as("mish")},
      {"Mod", 2, translate_mod},
      {"Mul", 2, same_as("mul")},
      {"Neg", 1, same_as("neg")},
      {"Not", 1, same_as("not")},
      {"Or", 2, same_as("or")},
      {"PRelu", 2, same_as("prelu")},
      {"Reciprocal", 1, same_as("reciprocal")},
      {"Relu", 1, translate_relu},
      {"Round", 1, same_as("round")},
      {"Selu", 1, same_as("selu", {"alpha", "gamma"})},
      {"Shrink", 1, translate_shrink},
      {"Sigmoid", 1, same_as("sigmoid")},
      {"Sign", 1, same_as("sign")},
      {"Sin", 1, same_as("sin")},
      {"Sinh", 1, same_as("sinh")},
      {"Softplus", 1, same_as("softplus")},
      {"Softsign", 1, same_as("softsign")},
      {"Sqrt", 1, same_as("sqrt")},
      {"Sub", 2, same_as("sub")},
      {"Sum", any_number, folded_by("add")},
      {"Swish", 1, same_as("swish", {"alpha"})},
      {"Tan", 1, same_as("tan")},
      {"Tanh", 1, same_as("tanh")},
      {"ThresholdedRelu", 1, same_as("thresholded_relu", {"alpha"})},
      {"Where", 3, same_as("where")},
      {"Xor", 2, same_as("xor")},
      {"com.microsoft.BiasGelu", 2, translate_biased_gelu<false>},
      {"com.microsoft.FastGelu", 2, translate_biased_gelu<true>},
      {"com.microsoft.Gelu", 1, same_as("gelu")},
      {"com.microsoft.QuickGelu", 1, translate_quick_gelu},
  };
}

}  // namespace whet::onnx
