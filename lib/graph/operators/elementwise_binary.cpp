// Functions of two or three elements, with NumPy's broadcasting.
#include <climits>
#include <cmath>

#include "operators/elementwise.h"
#include "operators/families.h"
#include "operators/fused_activation.h"
#include "operators/integer_kernels.h"
#include "operators/quantization.h"

namespace whet {
namespace {

using Formula = Expr (*)(const Expr&, const Expr&);

template <Op op>
Expr primitive(const Expr& a, const Expr& b) {
  return make(op, {a, b});
}

Expr is_a_count_of_bits(const Expr& count) {
  return less_equal(0, count) & less(count, CHAR_BIT * size_of(count->type));
}

Expr shift_left(const Expr& a, const Expr& count) {
  return select(is_a_count_of_bits(count), a << count, 0);
}

Expr shift_right(const Expr& a, const Expr& count) {
  return select(is_a_count_of_bits(count), a >> count,
                (a >> (CHAR_BIT * size_of(a->type) - 1)) >> 1);
}

/// A float's magnitude as an integer times a power of two, both as i64.
struct Decomposed {
  Expr significand;
  Expr exponent;
};

Decomposed decompose(const Expr& magnitude) {
  const Expr bits = cast(DType::I64, convert(Op::Bitcast, DType::I32, magnitude));
  const Expr exponent = max(bits >> 23, 1);
  return {bits - ((exponent - 1) << 23), exponent};
}

/// C's fmod, which is exact: a long division of the significands, 39 bits at a time.
Expr float_remainder(const Expr& a, const Expr& b) {
  const Expr size = make(Op::Abs, {b});
  const Decomposed dividend = decompose(make(Op::Abs, {a}));
  const Decomposed divisor = decompose(size);
  Expr rest = dividend.significand;
  for (int done = 0; done < 254; done += 39) {
    const Expr shift = clamp(dividend.exponent - divisor.exponent - done, 0, 39);
    rest = make(Op::Rem, {rest << shift, divisor.significand});
  }
  const Expr unit = size / cast(DType::F32, divisor.significand);
  const Expr magnitude = (cast(DType::F32, rest) * unit) + (a * 0);  // NaN unless `a` is finite.
  return select(less(make(Op::Abs, {a}), size), a, select(less(a, 0), -magnitude, magnitude));
}

/// Signed like the dividend.
Expr remainder(const Expr& a, const Expr& b) {
  return a->type == DType::F32 ? float_remainder(a, b) : make(Op::Rem, {a, b});
}

/// Whether a remainder and its divisor have opposite signs, so that truncation rounded up.
Expr overshoots(const Expr& rest, const Expr& divisor) {
  return select(less(divisor, 0), less(0, rest), less(rest, 0));
}

Expr floor_mod(const Expr& a, const Expr& b) {
  const Expr rest = remainder(a, b);
  return select(overshoots(rest, b), rest + b, rest);
}

Expr floor_div(const Expr& a, const Expr& b) {
  if (a->type == DType::F32) {
    return make(Op::Floor, {a / b});
  }
  return (a / b) - cast(a->type, overshoots(remainder(a, b), b));
}

/// By repeated squaring. With a negative exponent the exact result is truncated.
Expr integer_power(const Expr& base, const Expr& exponent) {
  const Expr reciprocal = 1 / base;
  const Expr negative = less(exponent, 0);
  Expr factor = select(negative, reciprocal, base);
  Expr rest = make(Op::Abs, {exponent});
  Expr result = literal(base->type, 1);
  constexpr int bits = 6;  // Beyond them only 0, 1 and -1 have a power that does not overflow.
  for (int bit = 0; bit < bits; ++bit) {
    result = select(equal(rest & 1, 0), result, result * factor);
    factor = factor * factor;
    rest = rest >> 1;
  }
  return select(equal(rest, 0), result, result * factor);
}

Expr power(const Expr& base, const Expr& exponent) {
  return base->type == DType::F32 ? make(Op::Pow, {base, exponent}) : integer_power(base, exponent);
}

/// The value of a constant with one element.
std::optional<double> known_number(const Graph& graph, const Value& value) {
  const std::optional<Tensor> tensor =
      value.type.elements() == 1 ? graph.constant_of(value) : std::nullopt;
  return tensor ? std::optional(tensor->number(0)) : std::nullopt;
}

/// Whether multiplying by the reciprocal gives the very same floats as dividing. Nothing less will
/// do, since a model may round the quotient.
bool has_exact_reciprocal(double divisor) {
  int exponent = 0;
  return std::abs(std::frexp(divisor, &exponent)) == 0.5 && std::abs(exponent) < 126;
}

/// May give a cheaper formula, for a second operand that is a known number.
using Shortcut = std::optional<Expr> (*)(Graph&, const Expr&, double);

/// The powers that need no Op::Pow.
std::optional<Expr> power_shortcut(Graph& /*graph*/, const Expr& base, double exponent) {
  if (exponent == 1) {
    return base;
  }
  if (exponent == 2) {
    return base * base;
  }
  if (exponent == 3) {
    return base * base * base;
  }
  if (exponent == 0.5) {
    return square_root(base);
  }
  if (exponent == -0.5) {
    return 1 / square_root(base);
  }
  return std::nullopt;
}

std::optional<Expr> division_shortcut(Graph& graph, const Expr& dividend, double divisor) {
  if (dividend->type != DType::F32 || !has_exact_reciprocal(divisor)) {
    return std::nullopt;
  }
  return dividend * graph.scalar(DType::F32, 1 / divisor);
}

struct Function {
  const char* name;
  Domain domain;
  const char* summary;
  Formula formula;
  QuantizedRule quantized = through_floats;
  Shortcut shortcut = nullptr;
};

Value combine(Graph& graph, const Call& call, const Function& function) {
  const std::vector<Value> operands = operands_of(call);
  require_domain(function.domain, operands);
  const std::optional<double> known =
      function.shortcut != nullptr ? known_number(graph, operands[1]) : std::nullopt;
  return map_elements(graph, operands, [&](std::span<const Expr> x) {
    const std::optional<Expr> cheap = known ? function.shortcut(graph, x[0], *known) : std::nullopt;
    const Expr result = cheap ? *cheap : function.formula(x[0], x[1]);
    return activation_of(call).of_real(graph, result);
  });
}

Operator row_of(const Function& function, bool activated) {
  return {
      .name = function.name,
      .inputs = {"a", "b"},
      .attributes = activated ? std::vector{activation_attribute()} : std::vector<AttributeSpec>{},
      .summary = function.summary,
      .define = [function](
                    Graph& graph,
                    const Call& call) { return std::vector{combine(graph, call, function)}; },
      .quantized = function.quantized};
}

std::vector<Function> arithmetic() {
  using enum Domain;
  return {
      {"add", Numbers, "a + b.", primitive<Op::Add>, integer_add},
      {"sub", Numbers, "a - b.", primitive<Op::Sub>, integer_sub},
      {"mul", Numbers, "a * b.", primitive<Op::Mul>, integer_mul},
      {"div", Numbers, "a / b. Integers truncate, and give 0 for a divisor of 0.",
       primitive<Op::Div>, through_floats, division_shortcut},
      {"pow", Numbers, "a to the power b.", power, through_floats, power_shortcut},
      {"min", Numbers, "The lesser; NaN if either is.", primitive<Op::Min>, on_stored_values},
      {"max", Numbers, "The greater; NaN if either is.", primitive<Op::Max>, on_stored_values},
  };
}

std::vector<Function> other_functions() {
  using enum Domain;
  return {
      {"floor_div", Numbers, "a / b, rounded down.", floor_div},
      {"floor_mod", Numbers, "The remainder that is signed like b.", floor_mod},
      {"remainder", Numbers, "The remainder that is signed like a.", remainder},
      {"squared_difference", Numbers, "(a - b) * (a - b).",
       [](const Expr& a, const Expr& b) { return (a - b) * (a - b); }, integer_squared_difference},
      {"prelu", Numbers, "a, or a * b where a is negative.",
       [](const Expr& a, const Expr& b) { return select(less(a, 0), a * b, a); }, integer_prelu},
      {"equal", Any, "a == b.", primitive<Op::Equal>, integer_comparison},
      {"not_equal", Any, "a != b.",
       [](const Expr& a, const Expr& b) { return logical_not(equal(a, b)); }, integer_comparison},
      {"less", Numbers, "a < b.", primitive<Op::Less>, integer_comparison},
      {"less_equal", Numbers, "a <= b.", primitive<Op::LessEqual>, integer_comparison},
      {"greater", Numbers, "a > b.", [](const Expr& a, const Expr& b) { return less(b, a); },
       integer_comparison},
      {"greater_equal", Numbers, "a >= b.",
       [](const Expr& a, const Expr& b) { return less_equal(b, a); }, integer_comparison},
      {"and", Bits, "Logical, or bitwise for integers.", primitive<Op::And>},
      {"or", Bits, "Logical, or bitwise for integers.", primitive<Op::Or>},
      {"xor", Bits, "Logical, or bitwise for integers.", primitive<Op::Xor>},
      {"shift_left", Integers, "By a count outside the type's bits, it gives 0.", shift_left},
      {"shift_right", Integers, "The same, but a negative number keeps its sign.", shift_right},
  };
}

std::vector<Value> define_where(Graph& graph, const Call& call) {
  const std::vector<Value> operands = operands_of(call);
  require_domain(Domain::Bools, std::span(operands).first(1));
  require_domain(Domain::Any, std::span(operands).subspan(1));
  return {map_elements(graph, operands,
                       [](std::span<const Expr> x) { return select(x[0], x[1], x[2]); })};
}

}  // namespace

std::vector<Operator> binary_operators() {
  std::vector<Operator> rows = {
      {.name = "where",
       .inputs = {"condition", "a", "b"},
       .summary = "a where the condition holds, and b elsewhere.",
       .define = define_where,
       .quantized = on_stored_values},
  };
  for (const Function& function : arithmetic()) {
    rows.push_back(row_of(function, true));
  }
  for (const Function& function : other_functions()) {
    rows.push_back(row_of(function, false));
  }
  return rows;
}

}  // namespace whet
