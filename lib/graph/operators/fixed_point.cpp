#include "operators/fixed_point.h"

#include <cmath>

namespace whet {
namespace {

constexpr int all_bits = 15;
constexpr double almost_one = (1 << all_bits) - 1;

double fixed(double real, int integer_bits = 0) {
  return std::round(std::ldexp(real, all_bits - integer_bits));
}

/// The product of Qa and Qb, in Q(a + b).
Expr times(const Operand& left, const Operand& right) {
  return ((left * right) + (1 << (all_bits - 1))) >> all_bits;
}

/// e^x for x in [-1/4, 0), all in Q0, by a Taylor series around -1/8.
Expr exp_in_last_quarter(const Expr& x) {
  const Expr y = x + fixed(1.0 / 8);
  const Expr square = times(y, y);
  const Expr higher =
      times(shifted_right_rounding(times(square, square), 2) + times(square, y), fixed(1.0 / 3));
  const double center = fixed(std::exp(-1.0 / 8));
  return min(center + times(center, y + shifted_right_rounding(higher + square, 1)), almost_one);
}

/// e^x in Q0, for x < 0 in Qn. Each bit above the last quarter gives a factor.
Expr exp_of_negative(const Expr& x, int integer_bits) {
  constexpr int bits_with_factors = 5;
  const double quarter = fixed(0.25, integer_bits);
  const Expr fraction = (x & (quarter - 1)) - quarter;
  const Expr rest = fraction - x;
  Expr power = exp_in_last_quarter(fraction << integer_bits);
  for (int bit = -2; bit < std::min(integer_bits, bits_with_factors); ++bit) {
    const double weight = std::ldexp(1, bit);
    power = select(equal(rest & fixed(weight, integer_bits), 0), power,
                   times(power, fixed(std::exp(-weight))));
  }
  return integer_bits > bits_with_factors
             ? select(less(x, -fixed(1 << bits_with_factors, integer_bits)), 0, power)
             : power;
}

/// 2 / (1 + x) in Q2, for x from 0 to 1 in Q0, by three of Newton's steps.
Expr twice_the_reciprocal(const Expr& x) {
  const Expr half = (x + almost_one + 1) >> 1;
  Expr estimate = fixed(48.0 / 17, 2) + times(half, fixed(-32.0 / 17, 2));
  for (int step = 0; step < 3; ++step) {
    estimate = estimate + (times(estimate, fixed(1, 2) - times(half, estimate)) << 2);
  }
  return estimate;
}

}  // namespace

Expr shifted_right_rounding(const Expr& value, int bits) {
  constexpr int sign_shift = 31;
  return bits == 0 ? value : (value + std::ldexp(1, bits - 1) + (value >> sign_shift)) >> bits;
}

Expr fixed_sigmoid(const Expr& x) {
  const Expr upper =
      min(twice_the_reciprocal(exp_of_negative(-make(Op::Abs, {x}), 3)) << 1, almost_one);
  return select(equal(x, 0), fixed(0.5), select(less(x, 0), almost_one - upper, upper));
}

Expr fixed_tanh(const Expr& x, int integer_bits) {
  // With one more bit before the point, the same integer is twice as much.
  const Expr power = exp_of_negative(-make(Op::Abs, {x}), integer_bits + 1);
  const Expr size = min((twice_the_reciprocal(power) - fixed(1, 2)) << 2, almost_one);
  return select(equal(x, 0), 0, select(less(x, 0), -size, size));
}

}  // namespace whet
