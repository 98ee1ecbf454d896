#include "operators/contraction.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>

#include "operators/fused_activation.h"
#include "operators/quantization.h"
#include "operators/rows.h"
#include "operators/sum_bounds.h"
#include "whet/support/error.h"

namespace whet {
namespace {

/// Integers that are not quantized stand for themselves.
Quantization quantization_of(const Value& value) {
  return value.quantization.value_or(Quantization{{1.0F}, {0}});
}

DType sum_type(const Call& call) {
  const TensorType& input = call.input(0).type;
  const TensorType& weights = call.input(1).type;
  if (is_float(input.dtype) != is_float(weights.dtype) || input.dtype == DType::Bool ||
      weights.dtype == DType::Bool) {
    throw UserError("cannot multiply {} by {}\n  both must be floats, integers or quantized",
                    to_string(input), to_string(weights));
  }
  for (const DType type : {input.dtype, weights.dtype}) {
    if (type == DType::U32 || type == DType::U64) {
      throw UserError("products of {} are not supported\n  cast them to int64", long_name_of(type));
    }
  }
  if (is_float(input.dtype)) {
    return DType::F32;
  }
  return input.dtype == DType::I64 || weights.dtype == DType::I64 ? DType::I64 : DType::I32;
}

/// Whether a bias counts the same steps as the sums do, so that it can be added as an integer.
bool is_in_steps_of_sums(const Call& call, const Value& bias) {
  if (!bias.quantization) {
    return bias.dtype() != DType::F32;
  }
  const float input_scale = quantization_of(call.input(0)).scales[0];
  const std::vector<float> weights = quantization_of(call.input(1)).scales;
  const auto& [scales, zero_points, axis] = *bias.quantization;
  for (size_t channel = 0; channel < std::max(scales.size(), weights.size()); ++channel) {
    const float step = input_scale * weights[channel % weights.size()];
    if (std::abs(scales[channel % scales.size()] - step) > 1e-5F * step ||
        zero_points[channel % scales.size()] != 0) {
      return false;
    }
  }
  return bias.dtype() == DType::I32;
}

/// Whether the call is one for TFLite's kernels of int16 activations.
bool has_16_bits(const Call& call) {
  const Value& input = call.input(0);
  return rounding_of(call) == Rounding::TfLite && input.dtype() == DType::I16 &&
         input.quantization && input.quantization->zero_points == std::vector<int64_t>{0} &&
         (call.input(1).dtype() == DType::I8 || call.input(1).dtype() == DType::I16) &&
         has_quantized_result(call) && result_encoding(call).dtype == DType::I16;
}

class ContractionBuilder {
 public:
  ContractionBuilder(Graph& graph, const Call& call, const Contraction& contraction)
      : graph_(graph),
        call_(call),
        contraction_(contraction),
        type_(sum_type(call)),
        input_(quantization_of(call.input(0))),
        weight_scales_(quantization_of(call.input(1)).scales),
        activation_(activation_of(call)) {}

  Value build() {
    const bool has_bias = call_.has_input(2);
    if (has_bias) {
      check_bias();
    }
    if (!is_quantized() || wants_sums()) {
      const Value sums = sum_of_products();
      if (!has_bias && input_.zero_points[0] == 0) {
        return activation_.of(graph_, sums);
      }
      return finish(sums, has_bias, [&](const Expr& sum, const Indices&) {
        return activation_.of_real(graph_, sum);
      });
    }
    const bool real_bias = has_bias && !is_in_steps_of_sums(call_, call_.input(2));
    if (has_wide_sums()) {
      return by_wide_fixed_point(result_encoding(call_));
    }
    if (!sums_wrap()) {
      overflow_ = overflow_of(graph_, call_, contraction_, has_bias && !real_bias);
      type_ = overflow_ == Overflow::Summing ? DType::I64 : type_;
    }
    if (!has_quantized_result(call_)) {
      return to_reals(real_bias);
    }
    const Encoding encoding = result_encoding(call_);
    if (real_bias) {
      return quantize(graph_, to_reals(real_bias), encoding.dtype, encoding.quantization(),
                      rounding_of(call_));
    }
    return with_encoding(
        rounding_of(call_) == Rounding::Even ? by_float(encoding) : by_fixed_point(encoding),
        encoding);
  }

 private:
  using Epilogue = std::function<Expr(const Expr& sum, const Indices& point)>;

  bool is_quantized() const { return call_.input(0).quantization || call_.input(1).quantization; }

  bool wants_sums() const { return call_.output_dtype == DType::I32 && !call_.output_quantization; }

  /// Whether the sums are defined as 32 bits wide, as they are in TFLite's kernels.
  bool sums_wrap() const {
    return call_.flag("wrap_sums") ||
           (rounding_of(call_) == Rounding::TfLite && has_quantized_result(call_));
  }

  /// With int16 activations, TFLite's sums have 64 bits unless the bias has 32.
  bool has_wide_sums() const {
    return has_16_bits(call_) && (!call_.has_input(2) || call_.input(2).dtype() == DType::I64);
  }

  void check_bias() const {
    const Value& bias = call_.input(2);
    if (bias.sizes() != Sizes{contraction_.channels}) {
      throw UserError("the bias is {}, but there are {} output channels", to_string(bias.type),
                      to_string(contraction_.channels));
    }
    const bool may_be_real = is_quantized() && !wants_sums();
    if (bias.dtype() != type_ && !has_wide_sums() &&
        !(may_be_real && (bias.quantization || bias.dtype() == DType::F32))) {
      throw UserError("the bias is {}, but must be {}", to_string(bias.type), long_name_of(type_));
    }
  }

  Expr input_zero(DType type) const {
    return graph_.scalar(type, static_cast<double>(input_.zero_points[0]));
  }

  Expr weight(const Indices& point, const Indices& tap) const {
    return cast(type_, contraction_.weights(contraction_.weights_at(point, tap)));
  }

  Value sum_of_products() const { return sum_of_products(contraction_.input); }

  Value sum_of_products(const Value& input) const {
    const Expr fill = type_ == DType::F32 ? literal(input.dtype(), 0) : input_zero(input.dtype());
    const auto product = [&](const Indices& point, const Indices& tap) {
      return cast(type_, input.padded(contraction_.input_at(point, tap), fill)) *
             weight(point, tap);
    };
    return graph_.reduce(contraction_.shape, contraction_.reduction, Reducer::Sum, product,
                         Ordering::RowMajor);
  }

  /// What is added to the sums: the bias, less all that the input's zero point put into them.
  Value offsets(bool with_bias) const {
    Value bias = with_bias ? contraction_.spread(call_.input(2))
                           : graph_.constant(Tensor::of_words({type_, {}}, {{0}}));
    // Where it is free, a missing bias is spelled out, so that the zero point alters no workload.
    if (input_.zero_points[0] == 0 && (with_bias || !graph_.is_constant(contraction_.weights))) {
      return bias;
    }
    const Value weights =
        sum_over_weights(graph_, contraction_, [&](const Expr& each) { return cast(type_, each); });
    const auto offset = [&](const Indices& point) {
      return cast(type_, bias.broadcast(point)) - (input_zero(type_) * weights.broadcast(point));
    };
    return graph_.compute(bias.rank() > weights.rank() ? bias.sizes() : weights.sizes(), offset,
                          Ordering::RowMajor);
  }

  Value finish(const Value& sums, bool with_bias, const Epilogue& epilogue) const {
    const Value added = offsets(with_bias);
    return graph_.compute(sums.sizes(), [&](const Indices& point) {
      return epilogue(sums(point) + cast(type_, added.broadcast(point)), point);
    });
  }

  /// The same for an epilogue that takes the sums as floats, in which a large bias can be added.
  Value finish_in_floats(bool with_bias, const Epilogue& epilogue) const {
    std::optional<Value> late_bias;
    if (overflow_ == Overflow::AddingBias) {
      late_bias = contraction_.spread(call_.input(2));
    }
    const auto in_floats = [&](const Expr& sum, const Indices& point) {
      const Expr real = cast(DType::F32, sum);
      return epilogue(late_bias ? real + cast(DType::F32, late_bias->broadcast(point)) : real,
                      point);
    };
    return finish(sum_of_products(), with_bias && !late_bias, in_floats);
  }

  /// A constant with one value for each of the weights' scales.
  Value per_scale(DType type, const std::function<Word(float)>& of_scale) const {
    std::vector<Word> words;
    std::ranges::transform(weight_scales_, std::back_inserter(words), of_scale);
    if (words.size() == 1) {
      return graph_.constant(Tensor::of_words({type, {}}, words));
    }
    return contraction_.spread(
        graph_.constant(Tensor::of_words({type, {std::ssize(words)}}, words)));
  }

  Value to_reals(bool real_bias) const {
    const Value steps =
        per_scale(DType::F32, [&](float scale) { return word_of(input_.scales[0] * scale); });
    std::optional<Value> bias;
    if (real_bias) {
      bias = contraction_.spread(dequantize(graph_, call_.input(2)));
    }
    const auto epilogue = [&](const Expr& sum, const Indices& point) {
      const Expr real = sum * steps.broadcast(point);
      return activation_.of_real(graph_, bias ? real + bias->broadcast(point) : real);
    };
    return finish_in_floats(call_.has_input(2) && !real_bias, epilogue);
  }

  Value by_float(const Encoding& encoding) const {
    const Value factors = per_scale(DType::F32, [&](float scale) {
      return word_of(input_.scales[0] * scale / encoding.scale);
    });
    const auto epilogue = [&](const Expr& sum, const Indices& point) {
      const Expr steps = sum * factors.broadcast(point);
      const Expr zero = graph_.scalar(DType::F32, static_cast<double>(encoding.zero_point));
      return activation_.of_stored(graph_, rounded(steps, zero, encoding.dtype, Rounding::Even),
                                   encoding);
    };
    return finish_in_floats(call_.has_input(2), epilogue);
  }

  Multiplier multiplier_for(float weight_scale, const Encoding& encoding) const {
    const double step = contraction_.scales_in_float
                            ? input_.scales[0] * weight_scale
                            : static_cast<double>(input_.scales[0]) * weight_scale;
    return multiplier_of(step / encoding.scale);
  }

  /// Exact sums of an int16 input as i64, from instructions that sum in 32 bits. Where that could
  /// overflow, the input's upper and lower bytes are multiplied apart.
  std::function<Expr(const Indices&)> wide_sums() {
    constexpr int64_t most_terms_of_bytes = INT32_MAX / (UINT8_MAX * -INT8_MIN);
    const bool fits =
        overflow_of(graph_, call_, contraction_, /*with_bias=*/false) == Overflow::None;
    if (fits || contraction_.reduction.count().most() > most_terms_of_bytes ||
        contraction_.weights.dtype() != DType::I8) {
      type_ = fits ? DType::I32 : DType::I64;
      return [sums = sum_of_products()](const Indices& point) {
        return cast(DType::I64, sums(point));
      };
    }
    const Value& input = contraction_.input;
    const std::string kind = graph_.operations().back();
    const Value upper = sum_of_products(
        transformed(graph_, input, [](const Expr& x) { return cast(DType::I8, x >> CHAR_BIT); }));
    graph_.begin(kind);
    const Value lower = sum_of_products(
        transformed(graph_, input, [](const Expr& x) { return cast(DType::U8, x); }));
    return [=](const Indices& point) {
      return (cast(DType::I64, upper(point)) << CHAR_BIT) + cast(DType::I64, lower(point));
    };
  }

  /// TFLite cuts the multiplier to 16 bits, and rounds once.
  Value by_wide_fixed_point(const Encoding& encoding) {
    constexpr int64_t bits = 15;
    const Value significands = per_scale(DType::I32, [&](float scale) {
      return shortened(multiplier_for(scale, encoding)).significand;
    });
    const Value shifts = per_scale(DType::I32, [&](float scale) {
      return std::max<int64_t>(bits - 1 - multiplier_for(scale, encoding).exponent, 0);
    });
    const std::optional<Value> bias =
        call_.has_input(2) ? std::optional(contraction_.spread(call_.input(2))) : std::nullopt;
    const auto sums = wide_sums();
    const auto element = [&](const Indices& point) {
      const Expr sum = bias ? sums(point) + bias->broadcast(point) : sums(point);
      const Expr halves = (sum * cast(DType::I64, significands.broadcast(point))) >>
                          cast(DType::I64, shifts.broadcast(point));
      return activation_.of_stored(
          graph_, encoded(graph_, cast(DType::I32, (halves + 1) >> 1), encoding), encoding);
    };
    return with_encoding(graph_.compute(contraction_.shape, element), encoding);
  }

  Value by_fixed_point(const Encoding& encoding) const {
    const auto multiplier = [&](float scale) { return multiplier_for(scale, encoding); };
    const Value significands =
        per_scale(DType::I32, [&](float scale) { return multiplier(scale).significand; });
    const Value exponents =
        per_scale(DType::I32, [&](float scale) { return multiplier(scale).exponent; });
    const auto epilogue = [&](const Expr& sum, const Indices& point) {
      const Expr steps =
          make(Op::Rescale, {sum, significands.broadcast(point), exponents.broadcast(point)});
      return activation_.of_stored(graph_, encoded(graph_, steps, encoding), encoding);
    };
    return finish(sum_of_products(), call_.has_input(2), epilogue);
  }

  Graph& graph_;
  const Call& call_;
  const Contraction& contraction_;
  DType type_;
  Overflow overflow_ = Overflow::None;
  Quantization input_;
  std::vector<float> weight_scales_;
  Activation activation_;
};

/// TFLite's kernels know only integer biases, so a float one is rounded as its converter would.
Call with_integer_bias(Graph& graph, Call call) {
  if (rounding_of(call) == Rounding::TfLite && call.output_quantization && call.has_input(2) &&
      call.input(2).dtype() == DType::F32) {
    Quantization steps{.scales = quantization_of(call.input(1)).scales};
    for (float& scale : steps.scales) {
      scale *= quantization_of(call.input(0)).scales[0];
    }
    steps.zero_points.resize(steps.scales.size());
    call.inputs[2] = in_context("bias", [&] {
      return quantize(graph, call.input(2), DType::I32, steps, Rounding::TfLite);
    });
  }
  return call;
}

/// Whether all the weights do, less their zero points.
bool fit_in_int8(const Tensor& weights, const Quantization& quantization) {
  const std::vector<int64_t>& zeros = quantization.zero_points;
  const int64_t size = weights.size();
  const int64_t run =
      quantization.per_axis() ? dense_strides(weights.shape())[quantization.axis] : size;
  for (int64_t start = 0; start < size; start += run) {
    const int64_t zero = zeros[start / run % std::ssize(zeros)];
    for (int64_t offset = start; offset < start + run; ++offset) {
      if (!std::in_range<int8_t>(weights.word(offset) - zero)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

Value centered_weights(Graph& graph, const Call& call) {
  const Value& weights = call.input(1);
  const Quantization quantization = quantization_of(weights);
  const std::vector<int64_t>& zeros = quantization.zero_points;
  if (std::ranges::count(zeros, 0) == std::ssize(zeros)) {
    return weights;
  }
  const Shape zeros_shape = quantization.per_axis() ? Shape{std::ssize(zeros)} : Shape{};
  const Value zero = graph.constant(Tensor::of_words({DType::I16, zeros_shape}, zeros));
  const auto centered = [&](const Indices& point) {
    const Indices channel = quantization.per_axis() ? Indices{point[quantization.axis]} : Indices{};
    return cast(DType::I16, weights(point)) - zero(channel);
  };
  if (const std::optional<Tensor> known = graph.constant_of(weights);
      known && fit_in_int8(*known, quantization)) {
    Value narrow = graph.compute(
        weights.sizes(), [&](const Indices& point) { return cast(DType::I8, centered(point)); });
    if (graph.is_constant(narrow)) {
      return narrow;
    }
  }
  return graph.compute(weights.sizes(), centered);
}

Value sum_over_weights(Graph& graph, const Contraction& contraction,
                       const std::function<Expr(const Expr&)>& term) {
  const Sizes& shape = contraction.shape;
  const Indices read = contraction.weights_at(
      axes_over(shape.most()), axes_over(contraction.reduction.most(), shape.size()));
  Sizes kept;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto uses_axis = [&](const Index& index) { return index.uses(static_cast<VarId>(axis)); };
    if (std::ranges::any_of(read, uses_axis)) {
      kept.push_back(shape[axis]);
    } else if (!kept.empty() || axis + 1 == shape.size()) {
      kept.emplace_back(1);
    }
  }
  const auto element = [&](Indices point, const Indices& tap) {
    point.insert(point.begin(), shape.size() - kept.size(), Index(0));
    return term(contraction.weights(contraction.weights_at(point, tap)));
  };
  return graph.reduce(kept, contraction.reduction, Reducer::Sum, element, Ordering::RowMajor);
}

AttributeSpec wrap_sums_attribute() {
  return {.name = "wrap_sums",
          .fallback = false,
          .meaning = "Let [quantized sums](numerics.md#large-sums) wrap at 32 bits."};
}

Value contract(Graph& graph, const Call& call, const Contraction& contraction) {
  return ContractionBuilder(graph, call, contraction).build();
}

QuantizedRule integer_contraction(int channel_axis) {
  return [channel_axis](Graph& graph, const Call& call, const Definition& define) {
    const Value& input = call.input(0);
    const Value& weights = call.input(1);
    const Quantization scales = quantization_of(weights);
    // A vector of weights is all reduction, and has no channel axis.
    const bool along_channels =
        weights.rank() > 1 && scales.axis == (channel_axis < 0 ? weights.rank() - 1 : channel_axis);
    const auto is_narrow = [](const Value& value) {
      return !is_float(value.dtype()) && size_of(value.dtype()) <= (value.quantization ? 1 : 2);
    };
    if (((is_narrow(input) && is_narrow(weights)) || has_16_bits(call)) &&
        !quantization_of(input).per_axis() && (!scales.per_axis() || along_channels)) {
      return define(graph, with_integer_bias(graph, call));
    }
    return through_floats(graph, call, define);
  };
}

}  // namespace whet
