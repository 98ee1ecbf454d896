// What LLVM's code calls on a core that lacks an instruction. A user's firmware gets these
// functions from its compiler's libraries. A worker on a board gets them from here, so that tuning
// and checking need no cross compiler. No library that whet writes contains them.
//
// Each has the name that libgcc gives it, and the one of Arm's run-time ABI. The latter take floats
// in integer registers, whatever the target's own convention.
#include <stdint.h>

#include "soft_float.h"

// Integers. These must not use the operations that they stand for.

static uint64_t joined(uint32_t high, uint32_t low) {
  return ((uint64_t)high << 32) | low;
}

static uint32_t high_of(uint64_t value) {
  return (uint32_t)(value >> 32);
}

uint32_t __mulsi3(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (; b != 0; a <<= 1, b >>= 1) {
    product += (b & 1) != 0 ? a : 0;
  }
  return product;
}

uint64_t __muldi3(uint64_t a, uint64_t b) {
  const uint32_t x = (uint32_t)a;
  const uint32_t y = (uint32_t)b;
  const uint32_t lowest = (x & 0xffff) * (y & 0xffff);
  const uint32_t cross = ((x >> 16) * (y & 0xffff)) + (lowest >> 16);
  const uint32_t other = ((x & 0xffff) * (y >> 16)) + (cross & 0xffff);
  const uint32_t carried = ((x >> 16) * (y >> 16)) + (cross >> 16) + (other >> 16);
  return joined(carried + (high_of(a) * y) + (x * high_of(b)), x * y);
}

uint64_t __ashldi3(uint64_t value, int count) {
  const uint32_t low = (uint32_t)value;
  return count >= 32 ? joined(low << (count - 32), 0)
                     : joined((high_of(value) << count) | (low >> 1 >> (31 - count)), low << count);
}

uint64_t __lshrdi3(uint64_t value, int count) {
  const uint32_t high = high_of(value);
  return count >= 32
             ? high >> (count - 32)
             : joined(high >> count, ((uint32_t)value >> count) | (high << 1 << (31 - count)));
}

int64_t __ashrdi3(int64_t value, int count) {
  const uint64_t sign = (uint64_t)(value >> 63);
  return (int64_t)(__lshrdi3((uint64_t)value ^ sign, count) ^ sign);
}

uint64_t __udivmoddi4(uint64_t dividend, uint64_t divisor, uint64_t* remainder) {
  uint64_t bit = 1;
  for (; divisor < dividend && (int64_t)divisor > 0; bit <<= 1) {
    divisor <<= 1;
  }
  uint64_t quotient = 0;
  for (; bit != 0; bit >>= 1, divisor >>= 1) {
    if (dividend >= divisor) {
      dividend -= divisor;
      quotient |= bit;
    }
  }
  *remainder = dividend;
  return quotient;
}

static uint64_t magnitude_of(int64_t value) {
  return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

int64_t __divmoddi4(int64_t dividend, int64_t divisor, int64_t* remainder) {
  uint64_t rest;
  const uint64_t quotient = __udivmoddi4(magnitude_of(dividend), magnitude_of(divisor), &rest);
  *remainder = (int64_t)(dividend < 0 ? -rest : rest);
  return (int64_t)((dividend < 0) != (divisor < 0) ? -quotient : quotient);
}

// clang-format off
uint64_t __udivdi3(uint64_t a, uint64_t b) { return __udivmoddi4(a, b, &a); }
uint64_t __umoddi3(uint64_t a, uint64_t b) { return __udivmoddi4(a, b, &a), a; }
int64_t __divdi3(int64_t a, int64_t b) { return __divmoddi4(a, b, &a); }
int64_t __moddi3(int64_t a, int64_t b) { return __divmoddi4(a, b, &a), a; }
uint32_t __udivsi3(uint32_t a, uint32_t b) { return (uint32_t)__udivdi3(a, b); }
uint32_t __umodsi3(uint32_t a, uint32_t b) { return (uint32_t)__umoddi3(a, b); }
int32_t __divsi3(int32_t a, int32_t b) { return (int32_t)__divdi3(a, b); }
int32_t __modsi3(int32_t a, int32_t b) { return (int32_t)__moddi3(a, b); }
int __clzsi2(uint32_t value) { return value == 0 ? 32 : leading_zeros(value); }

uint64_t __aeabi_lmul(uint64_t a, uint64_t b) { return __muldi3(a, b); }
uint64_t __aeabi_llsl(uint64_t value, int count) { return __ashldi3(value, count); }
uint64_t __aeabi_llsr(uint64_t value, int count) { return __lshrdi3(value, count); }
int64_t __aeabi_lasr(int64_t value, int count) { return __ashrdi3(value, count); }
uint32_t __aeabi_uidiv(uint32_t a, uint32_t b) { return __udivsi3(a, b); }
int32_t __aeabi_idiv(int32_t a, int32_t b) { return __divsi3(a, b); }
// These two return the remainder in the second register. Their twins for 64 bits need four, and are
// in isa/arm.cpp.
uint64_t __aeabi_uidivmod(uint32_t a, uint32_t b) {
  return joined(__umodsi3(a, b), __udivsi3(a, b));
}
uint64_t __aeabi_idivmod(int32_t a, int32_t b) {
  return joined((uint32_t)__modsi3(a, b), (uint32_t)__divsi3(a, b));
}

// Floats.

typedef union { Bits bits; float real; } Float;
static Bits bits(float value) { return (Float){.real = value}.bits; }
static float real(Bits value) { return (Float){.bits = value}.real; }

Bits __aeabi_fadd(Bits a, Bits b) { return add_floats(a, b); }
Bits __aeabi_fsub(Bits a, Bits b) { return add_floats(a, b ^ sign_bit); }
Bits __aeabi_fmul(Bits a, Bits b) { return multiply_floats(a, b); }
Bits __aeabi_fdiv(Bits a, Bits b) { return divide_floats(a, b); }
int __aeabi_fcmpun(Bits a, Bits b) { return is_nan(a) || is_nan(b); }
int __aeabi_fcmpeq(Bits a, Bits b) { return compare_floats(a, b, 1) == 0; }
int __aeabi_fcmplt(Bits a, Bits b) { return compare_floats(a, b, 1) < 0; }
int __aeabi_fcmple(Bits a, Bits b) { return compare_floats(a, b, 1) <= 0; }
int __aeabi_fcmpgt(Bits a, Bits b) { return compare_floats(a, b, -1) > 0; }
int __aeabi_fcmpge(Bits a, Bits b) { return compare_floats(a, b, -1) >= 0; }
Bits __aeabi_ul2f(uint64_t value) { return float_of_integer(0, value); }
Bits __aeabi_l2f(int64_t value) {
  return float_of_integer(value < 0 ? sign_bit : 0, magnitude_of(value));
}
Bits __aeabi_ui2f(uint32_t value) { return __aeabi_ul2f(value); }
Bits __aeabi_i2f(int32_t value) { return __aeabi_l2f(value); }
uint64_t __aeabi_f2ulz(Bits value) { return integer_of_float(value); }
uint64_t __aeabi_f2lz(Bits value) { return integer_of_float(value); }
uint32_t __aeabi_f2uiz(Bits value) { return (uint32_t)integer_of_float(value); }
uint32_t __aeabi_f2iz(Bits value) { return (uint32_t)integer_of_float(value); }

float __addsf3(float a, float b) { return real(__aeabi_fadd(bits(a), bits(b))); }
float __subsf3(float a, float b) { return real(__aeabi_fsub(bits(a), bits(b))); }
float __mulsf3(float a, float b) { return real(__aeabi_fmul(bits(a), bits(b))); }
float __divsf3(float a, float b) { return real(__aeabi_fdiv(bits(a), bits(b))); }
int __unordsf2(float a, float b) { return __aeabi_fcmpun(bits(a), bits(b)); }
int __eqsf2(float a, float b) { return compare_floats(bits(a), bits(b), 1); }
int __nesf2(float a, float b) { return __eqsf2(a, b); }
int __ltsf2(float a, float b) { return __eqsf2(a, b); }
int __lesf2(float a, float b) { return __eqsf2(a, b); }
int __gtsf2(float a, float b) { return compare_floats(bits(a), bits(b), -1); }
int __gesf2(float a, float b) { return __gtsf2(a, b); }
float __floatundisf(uint64_t value) { return real(__aeabi_ul2f(value)); }
float __floatdisf(int64_t value) { return real(__aeabi_l2f(value)); }
float __floatunsisf(uint32_t value) { return real(__aeabi_ui2f(value)); }
float __floatsisf(int32_t value) { return real(__aeabi_i2f(value)); }
uint64_t __fixunssfdi(float value) { return integer_of_float(bits(value)); }
uint64_t __fixsfdi(float value) { return integer_of_float(bits(value)); }
uint32_t __fixunssfsi(float value) { return (uint32_t)integer_of_float(bits(value)); }
uint32_t __fixsfsi(float value) { return (uint32_t)integer_of_float(bits(value)); }
float sqrtf(float value) { return real(root_of_float(bits(value))); }
float fminf(float a, float b) { return is_nan(bits(a)) || __gtsf2(a, b) > 0 ? b : a; }
float fmaxf(float a, float b) { return is_nan(bits(a)) || __ltsf2(a, b) < 0 ? b : a; }
// clang-format on
