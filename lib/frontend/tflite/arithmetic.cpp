// Elementwise operators and reductions.
#include <algorithm>
#include <cmath>

#include "tflite/node.h"

namespace whet::tflite {
namespace {

using namespace format;

/// For an operator that takes the same inputs as ours.
Translation same_as(const char* name, const Attributes& attributes = {}) {
  return [=](const Node& node) { return Values{node.compute(name, node.inputs(), attributes)}; };
}

Translation picks_like(const char* name) {
  return [name](const Node& node) { return node.move(name, node.inputs()); };
}

/// For an operator that takes stored values for plain integers, even if they are quantized.
Translation on_integers(const char* name) {
  return [name](const Node& node) {
    return Values{node.step(name, {stored_values(node.input(0)), stored_values(node.input(1))})};
  };
}

template <typename Options>
Translation with_activation(const char* name) {
  return [name](const Node& node) {
    const std::string activation = activation_name(node.options<Options>().activation());
    return Values{node.compute(name, node.inputs(), {{"activation", activation}})};
  };
}

/// The power of two that an int16 tensor's scale is, as nearly as TFLite asks.
std::optional<int> exponent_of(DType type, const std::optional<whet::Quantization>& quantization) {
  if (type != DType::I16 || !quantization) {
    return std::nullopt;
  }
  const float exponent = std::log2(quantization->scales.front());
  return std::abs(exponent - std::round(exponent)) < 1e-3
             ? std::optional(static_cast<int>(std::round(exponent)))
             : std::nullopt;
}

/// Where all scales are powers of two, TFLite rounds each operand to the result's before it sums.
template <typename Options>
Translation sum(const char* name) {
  return [name](const Node& node) {
    const std::optional<whet::Quantization> result = node.tensors().quantization(node.output(0));
    const std::array exponents{exponent_of(node.input(0).dtype(), node.input(0).quantization),
                               exponent_of(node.input(1).dtype(), node.input(1).quantization),
                               exponent_of(node.output_dtype(), result)};
    const auto& options = node.options<Options>();
    Inputs operands = node.inputs();
    const bool shifts = node.stored().options_as<Options>() != nullptr &&
                        options.shifts_powers_of_two() &&
                        std::ranges::count(exponents, std::optional<int>()) == 0;
    for (size_t index = 0; shifts && index < 2; ++index) {
      constexpr int most_bits = 17;
      const int bits = std::min(*exponents[2] - *exponents[index], most_bits);
      const Value& operand = node.input(index);
      if (bits > 0) {
        operands[index] = node.graph().compute(operand.sizes(), [&](const Indices& at) {
          const Expr wide = cast(DType::I32, operand(at));
          return cast(DType::I16,
                      (wide + (1 << (bits - 1)) - cast(DType::I32, less(wide, 0))) >> bits);
        });
        operands[index]->quantization = result;
      }
    }
    return Values{
        node.compute(name, operands, {{"activation", activation_name(options.activation())}})};
  };
}

Values add_n(const Node& node) {
  Value sum = node.input(0);
  for (size_t index = 1; index < node.inputs().size(); ++index) {
    sum = node.compute("add", {sum, node.input(index)});
  }
  return {sum};
}

Values leaky_relu(const Node& node) {
  const double alpha = node.options<LeakyReluOptions>().alpha();
  return {node.compute("leaky_relu", node.inputs(), {{"alpha", alpha}})};
}

Values gelu(const Node& node) {
  const bool approximate = node.options<GeluOptions>().approximate();
  return {node.compute("gelu", node.inputs(), {{"approximate", approximate}})};
}

Values cast_stored(const Node& node) {
  return {node.step("cast", {stored_values(node.input(0))},
                    {{"to", std::string(long_name_of(node.output_dtype()))}})};
}

/// Here alone does an int32 tensor's quantization count.
Values quantize(const Node& node) {
  Value input = node.input(0);
  if (input.dtype() == DType::I32) {
    input.quantization = node.tensors().declared_quantization(node.stored().inputs()->Get(0));
  }
  return apply(node.graph(), input.dtype() == DType::F32 ? "quantize" : "requantize",
               {.inputs = {input},
                .output_dtype = node.output_dtype(),
                .output_quantization = node.tensors().declared_quantization(node.output(0))});
}

/// Unlike SELECT_V2, this pairs a vector of conditions with the first dimension.
Values select_rows(const Node& node) {
  Sizes shape = node.input(0).sizes();
  shape.resize(std::max(node.input(0).rank(), node.input(1).rank()), 1);
  return node.move("where",
                   {node.graph().reshape(node.input(0), shape), node.input(1), node.input(2)});
}

/// `picks` is for the reductions whose result is one of the stored values.
Translation reduction(const char* name, bool picks = false) {
  return [=](const Node& node) {
    Integers axes = node.integers(1);
    for (int64_t& axis : axes) {
      axis += axis < 0 && axis >= -node.input(0).rank() ? node.input(0).rank() : 0;
    }
    std::ranges::sort(axes);
    axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
    // To our operators, no axes would mean all of them.
    const bool nothing = axes.empty() || node.input(0).rank() == 0;
    Value input = node.input(0);
    if (nothing) {
      Sizes shape = input.sizes();
      shape.emplace_back(1);
      axes = {input.rank()};
      input = node.graph().reshape(input, shape);
    }
    const bool keep = !nothing && node.options<ReducerOptions>().keep_dimensions();
    const Attributes attributes = {{"axes", axes}, {"keep_dims", keep}};
    return picks ? node.move(name, {input}, attributes)
                 : Values{node.compute(name, {input}, attributes)};
  };
}

Translation index_of(const char* name) {
  return [name](const Node& node) {
    return Values{node.step(name, {node.input(0)},
                            {{"axis", node.integer(1)},
                             {"keep_dims", false},
                             {"index_type", std::string(long_name_of(node.output_dtype()))}})};
  };
}

Values cumsum(const Node& node) {
  const auto& options = node.options<CumsumOptions>();
  return {node.compute("cumulative_sum", {node.input(0)},
                       {{"axis", node.integer(1)},
                        {"exclusive", options.exclusive()},
                        {"reverse", options.reverse()}})};
}

Values l2_normalization(const Node& node) {
  return {activated(node, node.compute("l2_normalize", node.inputs(), {{"epsilon", 1e-6}}),
                    node.options<L2NormOptions>().activation())};
}

Values local_response_normalization(const Node& node) {
  const auto& options = node.options<LocalResponseNormalizationOptions>();
  const int64_t size = (2 * int64_t{options.radius()}) + 1;
  return {node.compute("local_response_norm", node.inputs(),
                       {{"size", size},
                        {"alpha", static_cast<double>(size) * options.alpha()},
                        {"beta", double{options.beta()}},
                        {"bias", double{options.bias()}}})};
}

}  // namespace

Translations arithmetic_translations() {
  using enum Builtin;
  return {
      {ABS, same_as("abs")},
      {ADD, sum<AddOptions>("add")},
      {ADD_N, add_n},
      {ARG_MAX, index_of("arg_max")},
      {ARG_MIN, index_of("arg_min")},
      {BITWISE_XOR, on_integers("xor")},
      {CAST, cast_stored},
      {CEIL, same_as("ceil")},
      {COS, same_as("cos")},
      {CUMSUM, cumsum},
      {DEQUANTIZE, same_as("dequantize")},
      {DIV, with_activation<DivOptions>("div")},
      {ELU, same_as("elu")},
      {EQUAL, same_as("equal")},
      {EXP, same_as("exp")},
      {FLOOR, same_as("floor")},
      {FLOOR_DIV, on_integers("floor_div")},
      {FLOOR_MOD, on_integers("floor_mod")},
      {GELU, gelu},
      {GREATER, same_as("greater")},
      {GREATER_EQUAL, same_as("greater_equal")},
      {HARD_SWISH, same_as("hard_swish")},
      {L2_NORMALIZATION, l2_normalization},
      {LEAKY_RELU, leaky_relu},
      {LESS, same_as("less")},
      {LESS_EQUAL, same_as("less_equal")},
      {LOCAL_RESPONSE_NORMALIZATION, local_response_normalization},
      {LOG, same_as("log")},
      {LOG_SOFTMAX, same_as("log_softmax")},
      {LOGICAL_AND, same_as("and")},
      {LOGICAL_NOT, same_as("not")},
      {LOGICAL_OR, same_as("or")},
      {LOGISTIC, same_as("sigmoid")},
      {MAXIMUM, picks_like("max")},
      {MEAN, reduction("reduce_mean")},
      {MINIMUM, picks_like("min")},
      {MUL, with_activation<MulOptions>("mul")},
      {NEG, same_as("neg")},
      {NOT_EQUAL, same_as("not_equal")},
      {POW, same_as("pow")},
      {PRELU, same_as("prelu")},
      {QUANTIZE, quantize},
      {REDUCE_ALL, reduction("reduce_all")},
      {REDUCE_ANY, reduction("reduce_any")},
      {REDUCE_MAX, reduction("reduce_max", true)},
      {REDUCE_MIN, reduction("reduce_min", true)},
      {REDUCE_PROD, reduction("reduce_prod")},
      {RELU, same_as("relu")},
      {RELU6, same_as("relu6")},
      {RELU_0_TO_1, same_as("clip", {{"min", 0.0}, {"max", 1.0}})},
      {RELU_N1_TO_1, same_as("clip", {{"min", -1.0}, {"max", 1.0}})},
      {ROUND, same_as("round")},
      {RSQRT, same_as("rsqrt")},
      {SELECT, select_rows},
      {SELECT_V2, picks_like("where")},
      {SIGN, same_as("sign")},
      {SIN, same_as("sin")},
      {SQRT, same_as("sqrt")},
      {SQUARE, same_as("square")},
      {SQUARED_DIFFERENCE, same_as("squared_difference")},
      {SUB, sum<SubOptions>("sub")},
      {SUM, reduction("reduce_sum")},
      {TANH, same_as("tanh")},
  };
}

}  // namespace whet::tflite
