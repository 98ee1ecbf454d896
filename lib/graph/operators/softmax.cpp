// Softmax in floats, and in TFLite's fixed point. "Qn" is an i32 with n integer bits.
#include <cmath>

#include "operators/families.h"
#include "operators/integer_curves.h"
#include "operators/integer_kernels.h"
#include "operators/quantization.h"
#include "operators/rows.h"
#include "whet/support/error.h"

namespace whet {
namespace {

Rows rows_of(Graph& graph, const Call& call, const Value& value) {
  return {graph, value, {call.integer("axis")}};
}

const Value& float_input(const Call& call) {
  if (call.input(0).dtype() != DType::F32) {
    throw UserError("the input is {}, but must be float32 or quantized",
                    to_string(call.input(0).type));
  }
  return call.input(0);
}

std::vector<Value> define_softmax(Graph& graph, const Call& call) {
  const Value& input = float_input(call);
  const double beta = call.real("beta");
  const Value largest = rows_of(graph, call, input).reduce(Reducer::Max);
  const Value powers = graph.compute(input.sizes(), [&](const Indices& point) {
    const Expr below = input(point) - largest.broadcast(point);
    return make(Op::Exp, {beta == 1 ? below : below * graph.scalar(DType::F32, beta)});
  });
  const Value sums = rows_of(graph, call, powers).reduce(Reducer::Sum);
  const Value shares = transformed(graph, sums, [](const Expr& sum) { return 1 / sum; });
  return {graph.compute(input.sizes(), [&](const Indices& point) {
    return powers(point) * shares.broadcast(point);
  })};
}

std::vector<Value> define_log_softmax(Graph& graph, const Call& call) {
  const Value& input = float_input(call);
  const Rows rows = rows_of(graph, call, input);
  const Value largest = rows.reduce(Reducer::Max);
  const auto below = [&](const Indices& point) { return input(point) - largest.broadcast(point); };
  const Value sums = rows.reduce(Reducer::Sum, [&](const Expr&, const Indices& point) {
    return make(Op::Exp, {below(point)});
  });
  const Value logarithms =
      transformed(graph, sums, [](const Expr& sum) { return make(Op::Log, {sum}); });
  return {graph.compute(input.sizes(), [&](const Indices& point) {
    return below(point) - logarithms.broadcast(point);
  })};
}

constexpr double almost_one = 0x1p31 - 1;

Expr fixed(double real, int integer_bits = 0) {
  return literal(DType::I32, std::round(std::ldexp(real, 31 - integer_bits)));
}

/// The product of Qa and Qb, in Q(a + b).
Expr times(const Expr& left, const Expr& right) {
  return make(Op::MulHigh, {left, right});
}

/// Divides a value that is not negative by 2^(bits + 1), with ties upward.
Expr halve_after(const Expr& value, const Operand& bits) {
  return ((value >> bits) + 1) >> 1;
}

/// e^x in Q0, for x <= 0 in Q5: a Taylor series over the last quarter, and a factor for each
/// higher bit.
Expr fixed_exp(const Expr& x) {
  const Expr quarter = fixed(0.25, 5);
  const Expr fraction = (x & (quarter - 1)) - quarter;
  const Expr y = (fraction << 5) + fixed(0.125);
  const Expr y2 = times(y, y);
  const Expr higher_terms = times(halve_after(times(y2, y2), 1) + times(y2, y), fixed(1.0 / 3));
  const Expr centre = fixed(std::exp(-0.125));
  Expr power = centre + times(centre, y + halve_after(higher_terms + y2, 0));
  for (int bit = -2; bit < 5; ++bit) {
    const double weight = std::ldexp(1, bit);
    const Expr is_clear = equal((fraction - x) & fixed(weight, 5), 0);
    power = select(is_clear, power, times(power, fixed(std::exp(-weight))));
  }
  return select(equal(x, 0), almost_one, power);
}

/// 1 / m in Q0, where m in [1, 2) has the bits of `sum`, by three of Newton's steps.
Expr fixed_reciprocal(const Expr& sum) {
  const Expr fraction = (sum << make(Op::LeadingZeros, {sum})) & almost_one;
  const Expr half = (fraction >> 1) + fixed(0.5);
  Expr estimate = fixed(48.0 / 17, 2) + times(half, fixed(-32.0 / 17, 2));
  for (int step = 0; step < 3; ++step) {
    estimate = estimate + (times(estimate, fixed(1, 2) - times(half, estimate)) << 2);
  }
  return select(less(estimate, fixed(2, 2)), estimate << 1, almost_one);
}

/// e^(-n * step) in Q0 for n from 0 to 255, and 0 where the exponent would not fit in Q5.
Value power_table(Graph& graph, double step) {
  const Multiplier multiplier = multiplier_of(step * 0x1p26);
  const double reach = std::floor(std::ldexp(31, 26 - static_cast<int>(multiplier.exponent)));
  return graph.compute({256}, [&](const Indices& point) {
    const Expr steps = position(point[0]);
    return select(less_equal(steps, reach), fixed_exp(rescale(graph, -steps, multiplier)), 0);
  });
}

Encoding in_256ths(DType dtype) {
  return {dtype, 1.0F / 256, min_of(dtype)};
}

Value fixed_softmax(Graph& graph, const Call& call, double step) {
  const Value& input = call.input(0);
  const Encoding probability = in_256ths(input.dtype());
  const Rows rows = rows_of(graph, call, input);
  const Value table = power_table(graph, step);
  const Value largest = rows.reduce(Reducer::Max);
  const Value powers = graph.compute(input.sizes(), [&](const Indices& point) {
    const Expr steps = cast(DType::I32, largest.broadcast(point)) - cast(DType::I32, input(point));
    return table.gathered({Index(0)}, {steps});
  });
  // The sums are in Q12, which 4096 ones overflow.
  const DType sum_type = rows.length().most() < 4096 ? DType::I32 : DType::I64;
  Value sums = rows.reduce(Reducer::Sum, [&](const Expr&, const Indices& point) {
    return cast(sum_type, halve_after(powers(point), 11));
  });
  if (sum_type == DType::I64) {
    sums = transformed(graph, sums, [](const Expr& sum) { return saturate(DType::I32, sum); });
  }
  const Value shares = transformed(graph, sums, fixed_reciprocal);
  const Value result = graph.compute(input.sizes(), [&](const Indices& point) {
    const Expr shift = min(34 - make(Op::LeadingZeros, {sums.broadcast(point)}), 31);
    const Expr steps = halve_after(times(powers(point), shares.broadcast(point)), shift);
    return encoded(graph, steps, probability);
  });
  return with_encoding(result, probability);
}

std::vector<Value> integer_softmax(Graph& graph, Call call, const Definition& define) {
  const Value& input = call.input(0);
  const DType dtype = call.output_dtype.value_or(input.dtype());
  if (!call.output_quantization && has_quantized_result(call) && size_of(dtype) == 1) {
    call.output_quantization = in_256ths(dtype).quantization();
  }
  if (const std::optional<Value> result = softmax_in_16_bits(graph, call)) {
    return {*result};
  }
  if (suits_tflite(call) && size_of(dtype) == 1 &&
      result_encoding(call) == in_256ths(input.dtype())) {
    const double step = call.real("beta") * encoding_of(input).scale;
    if (step > 0x1p-26 && step < 16) {
      return {fixed_softmax(graph, call, step)};
    }
  }
  return through_floats(graph, call, define);
}

}  // namespace

std::vector<Operator> softmax_operators() {
  const AttributeSpec axis{
      .name = "axis", .fallback = int64_t{-1}, .meaning = "The dimension to normalize along."};
  const AttributeSpec beta{.name = "beta", .fallback = 1.0, .meaning = "A factor for the input."};
  return {
      {.name = "softmax",
       .inputs = {"input"},
       .attributes = {axis, beta},
       .summary = "Exponentials that sum to 1. A quantized result counts 256ths by default.",
       .define = define_softmax,
       .quantized = integer_softmax},
      {.name = "log_softmax",
       .inputs = {"input"},
       .attributes = {axis},
       .summary = "The logarithm of `softmax`.",
       .define = define_log_softmax},
  };
}

}  // namespace whet
