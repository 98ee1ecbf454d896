// TFLite's LSTM of 8-bit activations and weights, whose gates and cell have 16 bits. All its
// factors are computed in float, as they are there.
#include <cmath>

#include "operators/fixed_point.h"
#include "operators/quantization.h"
#include "operators/recurrent.h"
#include "whet/support/error.h"

namespace whet {
namespace {

using namespace recurrent;

constexpr int gate_integer_bits = 3;
constexpr float gate_scale = 0x1p-12F;
constexpr int fraction_bits = 15;  ///< Of what a gate's activation gives.
constexpr int most_cell_integer_bits = 6;

Expr wide(const Expr& value) {
  return cast(DType::I32, value);
}

Expr in_16_bits(const Expr& value) {
  return clamp(value, lowest_number(DType::I16), highest_number(DType::I16));
}

/// An i32 for each of some weights' rows, times `factor` of that row's scale.
class RowScaler {
 public:
  RowScaler(Graph& graph, const Value& weights, const std::function<float(float)>& factor) {
    if (!weights.quantization || weights.quantization->axis != 0) {
      throw UserError("the weights of a quantized LSTM need one scale, or one for each row");
    }
    const std::vector<float>& scales = weights.quantization->scales;
    std::vector<Word> significands;
    std::vector<Word> exponents;
    for (int64_t row = 0; row < weights.shape()[0]; ++row) {
      const auto [significand, exponent] = multiplier_of(factor(scales[row % scales.size()]));
      significands.push_back(significand);
      exponents.push_back(exponent);
    }
    significands_ =
        graph.constant(Tensor::of_words({DType::I32, {weights.shape()[0]}}, significands));
    exponents_ = graph.constant(Tensor::of_words({DType::I32, {weights.shape()[0]}}, exponents));
  }

  Expr operator()(const Expr& value, const Index& row) const {
    return make(Op::Rescale, {value, significands_({row}), exponents_({row})});
  }

 private:
  Value significands_;
  Value exponents_;
};

class IntegerLstm {
 public:
  IntegerLstm(Graph& graph, const Call& call)
      : graph_(graph),
        call_(call),
        units_(units_of(call, lstm_gates)),
        output_(encoding_of(call.input(Hidden))),
        cell_(encoding_of(call.input(Cell))),
        cell_integer_bits_(fraction_bits + static_cast<int>(std::lround(std::log2(cell_.scale)))) {
    if (cell_.dtype != DType::I16 || output_.dtype != DType::I8 || cell_integer_bits_ < 0 ||
        cell_integer_bits_ > most_cell_integer_bits ||
        std::abs(std::log2(cell_.scale) + fraction_bits - cell_integer_bits_) > 1e-3) {
      throw UserError(
          "a quantized LSTM needs an int8 hidden state, and an int16 cell whose scale is a power "
          "of two from 2^-15 to 2^-9");
    }
    if (call.has_input(Peepholes)) {
      peephole_scaler_.emplace(graph, call.input(Peepholes), [&](float scale) {
        return std::ldexp(scale, cell_integer_bits_ - fraction_bits) / gate_scale;
      });
    }
  }

  std::vector<Value> build() const {
    const Value series = gate_sums(call_.input(Sequence), Weights, Bias, std::nullopt);
    const auto step = [&](const Value& row, std::span<const Value> states) {
      const Value sums = gate_sums(states[0], Recurrence, std::nullopt, row);
      const Value cell = next_cell(sums, states[1]);
      return std::vector{next_output(sums, cell), cell};
    };
    return recur(graph_, call_, series,
                 {initial_state(graph_, call_, Hidden, call_.input(Recurrence).shape()[1]),
                  initial_state(graph_, call_, Cell, units_)},
                 step);
  }

 private:
  /// Exact, with the input's zero point taken out.
  Value products(const Value& input, Input weights, std::optional<Input> bias) const {
    Call product{.inputs = {input, call_.input(weights)}, .output_dtype = DType::I32};
    if (bias && call_.has_input(*bias)) {
      product.inputs.emplace_back(call_.input(*bias))->quantization.reset();
    }
    return apply(graph_, "dense", product).front();
  }

  /// In Q3, for all gates.
  Value gate_sums(const Value& input, Input weights, std::optional<Input> bias,
                  const std::optional<Value>& earlier) const {
    const float input_scale = encoding_of(input).scale;
    const RowScaler scaled(graph_, call_.input(weights),
                           [&](float scale) { return scale * input_scale / gate_scale; });
    const Value sums = products(input, weights, bias);
    return graph_.compute(sums.sizes(), [&](const Indices& at) {
      const Expr own = scaled(sums(at), at.back());
      return saturate(DType::I16, earlier ? own + wide((*earlier)(at)) : own);
    });
  }

  /// In Q0.
  Expr opening(Gate gate, const Value& sums, const Value& cell, const Indices& at) const {
    const Index row = at[1] + (static_cast<int64_t>(gate) * units_);
    Expr sum = wide(sums({at[0], row}));
    if (gate == Gate::Cell) {
      return fixed_tanh(sum, gate_integer_bits);
    }
    if (peephole_scaler_) {
      const Expr product = wide(call_.input(Peepholes)({row})) * wide(cell(at));
      sum = in_16_bits(sum + (*peephole_scaler_)(product, row));
    }
    return fixed_sigmoid(sum);
  }

  /// Within an attribute's limit, unless that is less than a step.
  Expr limited(const Expr& stored, std::string_view attribute, const Encoding& encoding) const {
    const double steps =
        std::min<double>(std::trunc(static_cast<float>(call_.real(attribute)) / encoding.scale),
                         highest_number(encoding.dtype));
    return steps > 0 ? clamp(stored, graph_.scalar(encoding.dtype, -steps),
                             graph_.scalar(encoding.dtype, steps))
                     : stored;
  }

  Value next_cell(const Value& sums, const Value& cell) const {
    graph_.begin("lstm_cell");
    const auto element = [&](const Indices& at) {
      const Expr keeping = opening(Gate::Forget, sums, cell, at);
      const Expr taking = call_.text("coupled") == "input" ? highest_number(DType::I16) - keeping
                                                           : opening(Gate::Input, sums, cell, at);
      const Expr kept = shifted_right_rounding(keeping * wide(cell(at)), fraction_bits);
      const Expr taken = shifted_right_rounding(taking * opening(Gate::Cell, sums, cell, at),
                                                fraction_bits + cell_integer_bits_);
      return limited(saturate(DType::I16, kept + taken), "cell_clip", cell_);
    };
    return with_encoding(graph_.compute(cell.sizes(), element), cell_);
  }

  Encoding hidden_encoding() const {
    const std::vector<double>& given = call_.reals("hidden_encoding");
    if (given.empty()) {
      return output_;
    }
    if (given.size() != 2 || !(given[0] > 0) ||
        !(std::abs(given[1]) <= -lowest_number(DType::I8))) {
      throw UserError("'hidden_encoding' must be a scale and a zero point");
    }
    return {DType::I8, static_cast<float>(given[0]), static_cast<int64_t>(given[1])};
  }

  Value next_output(const Value& sums, const Value& cell) const {
    const Encoding encoding = hidden_encoding();
    const auto factor = static_cast<float>(std::ldexp(1.0 / encoding.scale, -2 * fraction_bits));
    graph_.begin("lstm_output");
    const Value hidden = graph_.compute(cell.sizes(), [&](const Indices& at) {
      const Expr product =
          opening(Gate::Output, sums, cell, at) * fixed_tanh(wide(cell(at)), cell_integer_bits_);
      return encoded(graph_, rescale(graph_, product, factor), encoding);
    });
    if (!call_.has_input(Projection)) {
      return with_encoding(hidden, output_);
    }
    const RowScaler scaled(graph_, call_.input(Projection),
                           [&](float scale) { return scale * encoding.scale / output_.scale; });
    const Value projected = products(with_encoding(hidden, encoding), Projection, ProjectionBias);
    const auto element = [&](const Indices& at) {
      return limited(encoded(graph_, scaled(projected(at), at.back()), output_), "projection_clip",
                     output_);
    };
    return with_encoding(graph_.compute(projected.sizes(), element), output_);
  }

  Graph& graph_;
  const Call& call_;
  int64_t units_;
  Encoding output_;
  Encoding cell_;
  int cell_integer_bits_;
  std::optional<RowScaler> peephole_scaler_;
};

}  // namespace

std::vector<Value> integer_lstm(Graph& graph, const Call& call, const Definition& define) {
  if (!call.input(Sequence).quantization || rounding_of(call) != Rounding::TfLite) {
    return through_floats(graph, call, define);
  }
  const bool is_usual = call.text("gate_activation") == "sigmoid" &&
                        call.text("cell_activation") == "tanh" &&
                        call.text("output_activation") == "tanh" &&
                        call.text("coupled") != "forget" && call.real("clip") == 0;
  if (!is_usual || call.input(Sequence).dtype() != DType::I8 || !call.has_input(Hidden) ||
      !call.has_input(Cell) || call.has_input(Lengths) || call.has_input(Gains)) {
    throw UserError(
        "a quantized LSTM must have int8 inputs, both states and the usual activations, and no "
        "layer normalization or lengths\n  convert the model with int8 activations, or leave this "
        "layer in float32");
  }
  return IntegerLstm(graph, call).build();
}

}  // namespace whet
