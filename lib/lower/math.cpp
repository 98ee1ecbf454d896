// Elementary functions as vector arithmetic, each good to a few units in the last place. The
// coefficients are minimax fits of the relative error over the stated ranges.
#include <array>
#include <limits>
#include <numbers>

#include "passes.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

constexpr DType f32 = DType::F32;
constexpr DType i32 = DType::I32;
constexpr DType i64 = DType::I64;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double sign_bit = std::numeric_limits<int32_t>::min();

// ln 2 in two parts, the first so short that its multiples are exact.
constexpr double ln2_head = 355.0 / 512;
constexpr double ln2_tail = std::numbers::ln2 - ln2_head;

Expr bits_of(const Expr& x) {
  return convert(Op::Bitcast, i32, x);
}

Expr from_bits(const Expr& bits) {
  return convert(Op::Bitcast, f32, bits);
}

Expr magnitude(const Expr& x) {
  return make(Op::Abs, {x});
}

Expr mul_add(const Expr& a, const Operand& b, const Operand& c) {
  return make(Op::MulAdd, {a, b.beside(a), c.beside(a)});
}

/// The coefficients start with the constant.
Expr polynomial(const Expr& x, std::initializer_list<double> coefficients) {
  Expr sum = literal(f32, *std::rbegin(coefficients));
  for (auto next = std::rbegin(coefficients) + 1; next != std::rend(coefficients); ++next) {
    sum = mul_add(sum, x, *next);
  }
  return sum;
}

/// Results below 2.5e-38 become 0: subnormal numbers would stall the processor.
Expr exponential(const Expr& x) {
  // The addition rounds x / ln 2 to an integer n, with the exponent of 2^(n-1) in the low bits.
  constexpr double lowest = -86.6;
  constexpr double rounder = 0x1.8p23 + 126;
  const Expr bounded = clamp(x, lowest, 89);
  const Expr shifted = mul_add(bounded, std::numbers::log2e, rounder);
  const Expr n = shifted - rounder;
  const Expr rest = mul_add(n, -ln2_tail, mul_add(n, -ln2_head, bounded));
  const Expr twice =
      polynomial(rest, {2, 1.99999941, 0.999982966, 0.333352752, 0.0837961965, 0.0165805671});
  return select(less(x, lowest), 0, twice * from_bits(bits_of(shifted) << 23));
}

/// With x = 2^n * m and m within a factor of sqrt 2 from 1, ln m is 2 atanh((m - 1) / (m + 1)).
Expr logarithm(const Expr& x) {
  const Expr subnormal = less(x, std::numeric_limits<float>::min());
  const Expr bits = bits_of(select(subnormal, x * 0x1p23, x));
  const Expr power = (bits - static_cast<double>(word_of(std::numbers::sqrt2_v<float> / 2))) >> 23;
  const Expr m = from_bits(bits - (power << 23));
  const Expr n = cast(f32, select(subnormal, power - 23, power));
  const Expr s = (m - 1) / (m + 1);
  const Expr series = s * polynomial(s * s, {2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9});
  const Expr finite =
      select(less(x, infinity), mul_add(n, ln2_head, mul_add(n, ln2_tail, series)), x);
  return select(less(0, x), finite, select(equal(x, 0), literal(f32, -infinity), not_a_number));
}

/// An odd function that levels off at 1 before `limit`, as x P(x^2) / Q(x^2).
Expr sigmoidal(const Expr& x, double limit, std::initializer_list<double> numerator,
               std::initializer_list<double> denominator) {
  const Expr bounded = clamp(x, -limit, limit);
  const Expr square = bounded * bounded;
  return clamp(bounded * polynomial(square, numerator) / polynomial(square, denominator), -1, 1);
}

Expr hyperbolic_tangent(const Expr& x) {
  return sigmoidal(x, 9, {0.999999979, 0.133810246, 0.0034955869, 2.0609064e-05, 1.33546391e-08},
                   {1, 0.467143402, 0.0258769774, 0.00032856329, 7.77654852e-07});
}

Expr error_function(const Expr& x) {
  return sigmoidal(
      x, 4, {1.12837914, 0.193545989, 0.0531018749, 0.00388338641, 0.000284567319, 1.98678083e-06},
      {1, 0.504858222, 0.115350389, 0.0152073344, 0.00118558237, 3.74202344e-05});
}

/// |x| as a fraction of a turn, in units of 2^-64, for |x| >= 1/2 of any size. Only the 64 digits
/// of 1 / (2 pi) that the exponent moves to just after the point can matter.
Expr turns_of(const Expr& x) {
  constexpr std::array<uint64_t, 3> digits{0x28be60db9391054a, 0x7f09d5f47d4d3770,
                                           0x36d8a5664f10e410};
  const Expr bits = cast(i64, bits_of(magnitude(x)));
  const Expr skipped = (bits >> 23) - 150;
  const auto word = [&](int ahead) {
    Expr chosen = literal(i64, 0);
    for (int i = 0; i < std::ssize(digits); ++i) {
      chosen = select(equal((skipped >> 6) + ahead, i),
                      literal_word(i64, static_cast<Word>(digits[i])), chosen);
    }
    return chosen;
  };
  const Expr following = ((word(1) >> 1) & literal_word(i64, max_of(i64))) >> (63 - skipped);
  return ((bits & 0x7fffff) | 0x800000) * ((word(0) << skipped) | following);
}

Expr sine_or_cosine(const Expr& x, bool cosine) {
  const Expr small = less(magnitude(x), 0.5);
  const Expr turns = turns_of(x);
  const Expr quarters = cast(i32, (turns + 0x1p61) >> 62);
  const Expr angle =
      select(small, magnitude(x), cast(f32, turns << 2) * (std::numbers::pi * 0x1p-65));
  const Expr quadrant = select(small, 0, quarters) + (cosine ? 1 : 0);
  const Expr square = angle * angle;
  const Expr odd = angle * polynomial(square, {1, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880});
  const Expr even = polynomial(square, {1, -1.0 / 2, 1.0 / 24, -1.0 / 720, 1.0 / 40320});
  const Expr sign = ((quadrant << 30) ^ (cosine ? literal(i32, 0) : bits_of(x))) & sign_bit;
  const Expr value = from_bits(bits_of(select(equal(quadrant & 1, 0), odd, even)) ^ sign);
  return select(less(magnitude(x), infinity), value, not_a_number);
}

/// For machines without a rounding instruction: adding 2^23 leaves no room for a fraction.
Expr nearest_by_adding(const Expr& x) {
  const Expr size =
      select(less(magnitude(x), 0x1p23), (magnitude(x) + 0x1p23) - 0x1p23, magnitude(x));
  return from_bits(bits_of(size) | (bits_of(x) & sign_bit));
}

Expr rounding(Op op, const Expr& x, bool has_instruction) {
  if (has_instruction) {
    return make(op, {x});
  }
  const Expr nearest = nearest_by_adding(x);
  if (op == Op::Floor) {
    return select(less(x, nearest), nearest - 1, nearest);
  }
  return op == Op::Ceil ? select(less(nearest, x), nearest + 1, nearest) : nearest;
}

Expr power(const Expr& x, const Expr& y, bool can_round) {
  const auto is_whole = [&](const Expr& value) {
    return equal(rounding(Op::Round, value, can_round), value);
  };
  const Expr size = select(equal(y, 0) | (equal(magnitude(x), 1) & (equal(y, y) | equal(x, 1))), 1,
                           exponential(y * logarithm(magnitude(x))));
  const Expr odd = is_whole(y) & logical_not(is_whole(y * 0.5));
  const Expr undefined = less(x, 0) & less(-infinity, x) & logical_not(is_whole(y));
  return select(undefined, not_a_number, select(odd & less(bits_of(x), 0), -size, size));
}

Expr narrow_integer(const Expr& x, DType type) {
  const Expr bounded = clamp(select(equal(x, x), x, 0), static_cast<double>(min_of(type)),
                             static_cast<double>(max_of(type)));
  return saturate(type, convert(Op::Truncate, i32, bounded));
}

/// In integers, since few processors have the instruction and there is no library to call.
Expr widened_half(const Expr& half) {
  const Expr bits = cast(i32, convert(Op::Bitcast, DType::I16, half));
  const Expr size = bits & 0x7fff;
  const Expr normal = (size << 13) + select(less(size, 0x7c00), literal(i32, 112 << 23), 224 << 23);
  const Expr subnormal = bits_of(cast(f32, size) * 0x1p-24);
  return from_bits(select(less(size, 0x400), subnormal, normal) | (bits & sign_bit));
}

Expr narrowed_to_half(const Expr& x) {
  const Expr size = bits_of(magnitude(x));
  const Expr normal = (size - (112 << 23) + 0xfff + ((size >> 13) & 1)) >> 13;
  // Beside 1/2, a float has just the digits of a subnormal half.
  const Expr subnormal = bits_of(magnitude(x) + 0.5) - static_cast<double>(word_of(0.5F));
  const Expr number = select(less(magnitude(x), 0x1p-14), subnormal, min(normal, 0x7c00));
  const Expr bits = select(equal(x, x), number, 0x7e00) | ((bits_of(x) >> 16) & 0x8000);
  return convert(Op::Bitcast, DType::F16, cast(DType::I16, bits));
}

Expr conversion(const Expr& node, const Target& target) {
  const Expr& x = node->operands[0];
  if (is_float(x->type) && is_float(node->type)) {
    if (target.is_gpu()) {
      return node;
    }
    return node->type == f32 ? widened_half(x) : narrowed_to_half(x);
  }
  const bool narrows = x->type == f32 && node->type != DType::Bool && size_of(node->type) <= 2;
  return narrows ? narrow_integer(x, node->type) : node;
}

}  // namespace

void expand_math(Nest& nest, const Target& target) {
  const bool can_round =
      target.has("sse4.1") || target.architecture() == "aarch64" || target.is_gpu();
  const auto expand = [&](const Expr& node) {
    const std::vector<Expr>& operands = node->operands;
    switch (node->op) {
      case Op::Exp: return exponential(operands[0]);
      case Op::Log: return logarithm(operands[0]);
      case Op::Tanh: return hyperbolic_tangent(operands[0]);
      case Op::Erf: return error_function(operands[0]);
      case Op::Sin:
      case Op::Cos: return sine_or_cosine(operands[0], node->op == Op::Cos);
      case Op::Pow: return power(operands[0], operands[1], can_round);
      case Op::Floor:
      case Op::Ceil:
      case Op::Round: return rounding(node->op, operands[0], can_round);
      case Op::Cast: return conversion(node, target);
      default: return node;
    }
  };
  nest.transform([&](const Expr& expr) { return rewrite(expr, expand); });
}

}  // namespace whet
