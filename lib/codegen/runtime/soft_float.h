// The arithmetic of IEEE 754's single precision, in integers. It rounds to nearest, with ties to
// even, and keeps subnormal numbers.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t Bits;

static const Bits sign_bit = 0x80000000;
static const Bits infinity = 0x7f800000;
static const Bits quiet_nan = 0x7fc00000;

enum {
  FractionBits = 23,
  LeastExponent = -149,  ///< Of the last bit of a subnormal number.
  SpareBits = 32 - (FractionBits + 1),
};

/// digits * 2^exponent. Where digits have been dropped, the last is set unless all were 0.
typedef struct {
  uint32_t digits;
  int exponent;
} Number;

static inline Bits without_sign(Bits value) {
  return value & ~sign_bit;
}

static inline bool is_nan(Bits value) {
  return without_sign(value) > infinity;
}

/// Of a value that is not 0.
static inline int leading_zeros(uint32_t value) {
  int count = 0;
  for (int width = 16; width > 0; width /= 2) {
    if (value >> (32 - width) == 0) {
      value <<= width;
      count += width;
    }
  }
  return count;
}

static inline uint32_t shifted_with_trace(uint32_t digits, int count) {
  return count >= 32 ? digits != 0 : (digits >> count) | ((digits & ((1U << count) - 1)) != 0);
}

/// Of a finite float that is not 0. Its first digit is bit 23.
static inline Number unpacked(Bits value) {
  const uint32_t first_digit = 1U << FractionBits;
  const uint32_t fraction = value & (first_digit - 1);
  const int field = (int)(without_sign(value) >> FractionBits);
  if (field > 0) {
    return (Number){fraction | first_digit, field - 1 + LeastExponent};
  }
  const int shift = leading_zeros(fraction) - SpareBits;
  return (Number){fraction << shift, LeastExponent - shift};
}

static inline Bits packed(Bits sign, Number number) {
  if (number.digits == 0) {
    return sign;
  }
  const int shift = leading_zeros(number.digits);
  uint32_t digits = number.digits << shift;
  // One less than the exponent's field, which the first digit is added to.
  int field = number.exponent - shift + SpareBits - LeastExponent;
  if (field < 0) {
    digits = shifted_with_trace(digits, -field);
    field = 0;
  }
  if (field >= (int)(infinity >> FractionBits) - 1) {
    return sign | infinity;
  }
  const uint32_t kept = digits >> SpareBits;
  const uint32_t dropped = digits & ((1U << SpareBits) - 1);
  const bool rounds_up = dropped + (kept & 1) > 1U << (SpareBits - 1);
  return sign | (((uint32_t)field << FractionBits) + kept + rounds_up);
}

static inline Bits add_floats(Bits a, Bits b) {
  const Bits larger = without_sign(a) < without_sign(b) ? b : a;
  const Bits smaller = a ^ b ^ larger;
  if (without_sign(larger) >= infinity) {
    return is_nan(larger) || (a ^ b) == sign_bit ? quiet_nan : larger;
  }
  if ((a ^ b) == sign_bit) {
    return 0;
  }
  if (without_sign(smaller) == 0) {
    return larger;
  }
  const int room = SpareBits - 1;  // One bit is left for a carry.
  const Number x = unpacked(larger);
  const Number y = unpacked(smaller);
  const uint32_t term = shifted_with_trace(y.digits << room, x.exponent - y.exponent);
  const uint32_t sum = (x.digits << room) + (((a ^ b) & sign_bit) != 0 ? -term : term);
  return packed(larger & sign_bit, (Number){sum, x.exponent - room});
}

static inline Bits multiply_floats(Bits a, Bits b) {
  const Bits sign = (a ^ b) & sign_bit;
  const bool has_zero = without_sign(a) == 0 || without_sign(b) == 0;
  if (without_sign(a) >= infinity || without_sign(b) >= infinity) {
    return is_nan(a) || is_nan(b) || has_zero ? quiet_nan : sign | infinity;
  }
  if (has_zero) {
    return sign;
  }
  enum { Dropped = 16 };  // Of the product's 48 digits.
  const Number x = unpacked(a);
  const Number y = unpacked(b);
  const uint64_t product = (uint64_t)x.digits * y.digits;
  const uint32_t digits = (uint32_t)(product >> Dropped) | ((uint16_t)product != 0);
  return packed(sign, (Number){digits, x.exponent + y.exponent + Dropped});
}

static inline Bits divide_floats(Bits a, Bits b) {
  const Bits sign = (a ^ b) & sign_bit;
  const bool is_infinite = without_sign(a) == infinity || without_sign(b) == 0;
  const bool is_zero = without_sign(a) == 0 || without_sign(b) == infinity;
  if (is_nan(a) || is_nan(b) || (is_infinite && is_zero)) {
    return quiet_nan;
  }
  if (is_infinite || is_zero) {
    return is_zero ? sign : sign | infinity;
  }
  enum { Digits = 28 };
  const Number x = unpacked(a);
  const Number y = unpacked(b);
  uint32_t quotient = 0;
  uint32_t rest = x.digits;
  for (int digit = 0; digit < Digits; ++digit) {
    const bool fits = rest >= y.digits;
    quotient = (2 * quotient) + fits;
    rest = 2 * (fits ? rest - y.digits : rest);
  }
  return packed(sign, (Number){quotient | (rest != 0), x.exponent - y.exponent - (Digits - 1)});
}

static inline Bits root_of_float(Bits value) {
  if (without_sign(value) == 0 || value == infinity) {
    return value;
  }
  if (value > infinity) {
    return quiet_nan;
  }
  // Each pair of the radicand's digits makes one of the root's. After its own come zeros.
  enum { Digits = 28 };
  const Number x = unpacked(value);
  const int shift = SpareBits - (x.exponent & 1);
  uint32_t radicand = x.digits << shift;
  uint32_t root = 0;
  uint32_t rest = 0;
  for (int digit = 0; digit < Digits; ++digit, radicand <<= 2) {
    rest = (4 * rest) + (radicand >> 30);
    const bool fits = rest > 4 * root;
    rest -= fits ? (4 * root) + 1 : 0;
    root = (2 * root) + fits;
  }
  return packed(0, (Number){root | (rest != 0), ((x.exponent - shift + 32) / 2) - Digits});
}

/// -1, 0 or 1; or `unordered` if either is a NaN.
static inline int compare_floats(Bits a, Bits b, int unordered) {
  if (is_nan(a) || is_nan(b)) {
    return unordered;
  }
  const int32_t x = (int32_t)((a & sign_bit) != 0 ? -without_sign(a) : a);
  const int32_t y = (int32_t)((b & sign_bit) != 0 ? -without_sign(b) : b);
  return (x > y) - (x < y);
}

static inline Bits float_of_integer(Bits sign, uint64_t magnitude) {
  int exponent = 0;
  for (; magnitude > UINT32_MAX; ++exponent) {
    magnitude = (magnitude >> 1) | (magnitude & 1);
  }
  return packed(sign, (Number){(uint32_t)magnitude, exponent});
}

/// Toward zero, and in two's complement. A value that does not fit gives any result.
static inline uint64_t integer_of_float(Bits value) {
  const Number x = without_sign(value) == 0 ? (Number){0, 0} : unpacked(value);
  if (x.exponent <= -32 || x.exponent >= 64) {
    return 0;
  }
  const uint64_t magnitude =
      x.exponent < 0 ? x.digits >> -x.exponent : (uint64_t)x.digits << x.exponent;
  return (value & sign_bit) != 0 ? -magnitude : magnitude;
}
