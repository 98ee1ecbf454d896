// The instructions that each thread computes from its own registers.
#include <algorithm>
#include <cfenv>
#include <cmath>

#include "warp.h"
#include "whet/support/half.h"

namespace whet::emulator {
namespace {

float float_of(uint64_t bits, Type type) {
  return type.bits == 16 ? float_of_half(bits) : std::bit_cast<float>(static_cast<uint32_t>(bits));
}

uint64_t bits_of(float value, Type type) {
  return type.bits == 16 ? half_of(value) : std::bit_cast<uint32_t>(value);
}

/// One instruction in the threads of a mask.
class Operation {
 public:
  Operation(Warp& warp, const Instruction& instruction, Mask mask)
      : warp_(warp),
        instruction_(instruction),
        mask_(mask),
        type_(instruction.types.at(instruction.types.size() - 1)) {}

  void run() {
    switch (instruction_.opcode) {
      case Opcode::Mov: move(); break;
      case Opcode::Cvt: convert(); break;
      case Opcode::Setp: compare(); break;
      case Opcode::Selp:
        raw([](uint64_t a, uint64_t b, uint64_t c) { return (c & 1) != 0 ? a : b; });
        break;
      default:
        if (type_.kind == 'f') {
          run_float();
        } else {
          run_integer();
        }
    }
  }

 private:
  const Register& source(size_t place) const {
    return warp_[instruction_.slot(std::min(place, instruction_.operands.size() - 1))];
  }

  template <typename Compute>
  void raw(const Compute& compute) {
    Register& result = warp_[instruction_.slot(0)];
    const Register& a = source(1);
    const Register& b = source(2);
    const Register& c = source(3);
    for_each_lane(mask_, [&](int lane) { result[lane] = compute(a[lane], b[lane], c[lane]); });
  }

  template <typename Compute>
  void on_floats(const Compute& compute) {
    raw([&](uint64_t a, uint64_t b, uint64_t c) {
      return bits_of(compute(float_of(a, type_), float_of(b, type_), float_of(c, type_)), type_);
    });
  }

  bool is_less(uint64_t a, uint64_t b) const {
    a = as_type(a, type_);
    b = as_type(b, type_);
    return type_.kind == 's' ? static_cast<int64_t>(a) < static_cast<int64_t>(b) : a < b;
  }

  [[noreturn]] static void refuse() { throw Violation("the emulator does not know this form"); }

  /// Also joins registers into a wider one, and parts them again.
  void move() {
    const std::vector<Slot>& to = instruction_.operands.at(0);
    const std::vector<Slot>& from = instruction_.operands.at(1);
    if (to.size() == 1 && from.size() == 1) {
      raw([](uint64_t a, uint64_t, uint64_t) { return a; });
      return;
    }
    for_each_lane(mask_, [&](int lane) {
      const Type part{'b', type_.bits / static_cast<int>(from.size())};
      uint64_t whole = 0;
      for (size_t i = 0; i < from.size(); ++i) {
        whole |= as_type(warp_[from[i]][lane], part) << (i * part.bits);
      }
      for (size_t i = 0; i < to.size(); ++i) {
        warp_[to[i]][lane] = whole >> (i * type_.bits / to.size());
      }
    });
  }

  float (*rounding() const)(float) {
    if (instruction_.has("rzi") || instruction_.has("rni")) {
      return instruction_.has("rzi") ? truncf : nearbyintf;
    }
    if (instruction_.has("rmi") || instruction_.has("rpi")) {
      return instruction_.has("rmi") ? floorf : ceilf;
    }
    return [](float value) { return value; };
  }

  /// Saturates, and takes NaN to 0.
  static uint64_t integer_of(float value, Type type) {
    const int digits = type.kind == 's' ? type.bits - 1 : type.bits;
    const float limit = std::ldexp(1.0F, digits);
    if (value >= limit) {
      return ~uint64_t{0} >> (64 - digits);
    }
    if (value > 0) {
      return static_cast<uint64_t>(value);
    }
    return type.kind == 's' && value < 0 ? static_cast<int64_t>(std::max(value, -limit)) : 0;
  }

  void convert() {
    const Type to = instruction_.types.front();
    if (type_.kind == 'f') {
      raw([&, round = rounding()](uint64_t a, uint64_t, uint64_t) {
        const float value = round(float_of(a, type_));
        return to.kind == 'f' ? bits_of(value, to) : integer_of(value, to);
      });
      return;
    }
    raw([&](uint64_t a, uint64_t, uint64_t) {
      a = as_type(a, type_);
      if (to.kind != 'f') {
        return as_type(a, to);
      }
      return bits_of(
          type_.kind == 's' ? static_cast<float>(static_cast<int64_t>(a)) : static_cast<float>(a),
          to);
    });
  }

  void compare() {
    // For each relation: whether it holds for less, equal, greater, and unordered.
    static const std::map<std::string, std::string_view> relations{
        {"eq", "0100"},  {"ne", "1010"},  {"lt", "1000"},  {"le", "1100"},  {"gt", "0010"},
        {"ge", "0110"},  {"lo", "1000"},  {"ls", "1100"},  {"hi", "0010"},  {"hs", "0110"},
        {"equ", "0101"}, {"neu", "1011"}, {"ltu", "1001"}, {"leu", "1101"}, {"gtu", "0011"},
        {"geu", "0111"}, {"num", "1110"}, {"nan", "0001"}};
    const std::string_view holds = relations.at(instruction_.modifiers.at(0));
    raw([&](uint64_t a, uint64_t b, uint64_t) {
      const bool is_float = type_.kind == 'f';
      const float x = is_float ? float_of(a, type_) : 0;
      const float y = is_float ? float_of(b, type_) : 0;
      const bool less = is_float ? x < y : is_less(a, b);
      const bool greater = is_float ? x > y : is_less(b, a);
      return holds[std::isunordered(x, y)
                       ? 3
                       : 1 + static_cast<int>(greater) - static_cast<int>(less)] -
             '0';
    });
  }

  void extreme(float (*pick)(float, float)) {
    on_floats([&, keeps_nan = instruction_.has("NaN")](float a, float b, float) {
      return keeps_nan && std::isunordered(a, b) ? NAN : pick(a, b);
    });
  }

  void multiply_add() {
    // The compiler knows nothing of rounding modes, so it is kept from seeing the function.
    float (*const volatile fused)(float, float, float) = fmaf;
    const bool truncates = instruction_.has("rz");
    if (truncates) {
      std::fesetround(FE_TOWARDZERO);
    }
    on_floats(fused);
    if (truncates) {
      std::fesetround(FE_TONEAREST);
    }
  }

  void run_float() {
    switch (instruction_.opcode) {
      case Opcode::Add: on_floats([](float a, float b, float) { return a + b; }); break;
      case Opcode::Sub: on_floats([](float a, float b, float) { return a - b; }); break;
      case Opcode::Mul: on_floats([](float a, float b, float) { return a * b; }); break;
      case Opcode::Div: on_floats([](float a, float b, float) { return a / b; }); break;
      case Opcode::Neg: on_floats([](float a, float, float) { return -a; }); break;
      case Opcode::Abs: on_floats([](float a, float, float) { return std::abs(a); }); break;
      case Opcode::Sqrt: on_floats([](float a, float, float) { return std::sqrt(a); }); break;
      case Opcode::Rcp: on_floats([](float a, float, float) { return 1 / a; }); break;
      case Opcode::Copysign:
        on_floats([](float a, float b, float) { return std::copysign(b, a); });
        break;
      case Opcode::Min: extreme(fminf); break;
      case Opcode::Max: extreme(fmaxf); break;
      case Opcode::Fma: multiply_add(); break;
      default: refuse();
    }
  }

  uint64_t high_product(uint64_t a, uint64_t b) const {
    if (type_.bits < 64) {
      return (a * b) >> type_.bits;
    }
    constexpr uint64_t low = 0xffffffff;
    const uint64_t middle = ((a >> 32) * (b & low)) + (((a & low) * (b & low)) >> 32);
    const uint64_t high = ((a >> 32) * (b >> 32)) + (middle >> 32) +
                          (((middle & low) + ((a & low) * (b >> 32))) >> 32);
    return high - (is_less(a, 0) ? b : 0) - (is_less(b, 0) ? a : 0);
  }

  void multiply() {
    raw([&, is_high = instruction_.has("hi"), adds = instruction_.opcode == Opcode::Mad](
            uint64_t a, uint64_t b, uint64_t c) {
      a = as_type(a, type_);
      b = as_type(b, type_);
      return is_high ? high_product(a, b) : (a * b) + (adds ? c : 0);
    });
  }

  void divide() {
    raw([&](uint64_t a, uint64_t b, uint64_t) {
      a = as_type(a, type_);
      b = as_type(b, type_);
      const auto size = [&](uint64_t value) { return is_less(value, 0) ? -value : value; };
      const uint64_t steps = b == 0 ? ~uint64_t{0} : size(a) / size(b);
      const uint64_t quotient = is_less(a, 0) == is_less(b, 0) ? steps : -steps;
      return instruction_.opcode == Opcode::Div ? quotient : a - (quotient * b);
    });
  }

  uint64_t shift_right(uint64_t value, uint64_t count) const {
    const uint64_t sign = is_less(value, 0) ? ~uint64_t{0} : 0;
    return count >= 64 ? sign : ((as_type(value, type_) ^ sign) >> count) ^ sign;
  }

  void funnel_shift() {
    raw([&, wraps = instruction_.has("wrap"), left = instruction_.has("l")](uint64_t a, uint64_t b,
                                                                            uint64_t c) {
      const uint64_t count = wraps ? c & 31 : std::min<uint32_t>(c, 32);
      const uint64_t both = (b << 32) | as_type(a, type_);
      return left ? both << count >> 32 : both >> count;
    });
  }

  void extract_field() {
    raw([&](uint64_t a, uint64_t start, uint64_t length) {
      const Type field{type_.kind, std::min<int>(length & 255, type_.bits)};
      return field.bits == 0 ? 0 : as_type(shift_right(a, start & 255), field);
    });
  }

  void insert_field() {
    for_each_lane(mask_, [&](int lane) {
      const uint64_t start = source(3)[lane] & 255;
      const Type field{'b', std::min<int>(source(4)[lane] & 255, 64)};
      const uint64_t place =
          field.bits == 0 || start >= 64 ? 0 : as_type(~uint64_t{0}, field) << start;
      warp_[instruction_.slot(0)][lane] =
          (source(2)[lane] & ~place) | ((source(1)[lane] << (start % 64)) & place);
    });
  }

  /// Each four bits of the selector pick a byte, or if the highest is set, that byte's sign.
  static uint64_t permute(uint64_t a, uint64_t b, uint64_t selector) {
    const uint64_t both = (b << 32) | static_cast<uint32_t>(a);
    uint64_t result = 0;
    for (int i = 0; i < 4; ++i, selector >>= 4) {
      const uint64_t byte = (both >> (8 * (selector & 7))) & 255;
      result |= ((selector & 8) != 0 ? 255 * (byte >> 7) : byte) << (8 * i);
    }
    return result;
  }

  void run_integer() {
    using U = uint64_t;
    switch (instruction_.opcode) {
      case Opcode::Add: raw([](U a, U b, U) { return a + b; }); break;
      case Opcode::Sub: raw([](U a, U b, U) { return a - b; }); break;
      case Opcode::Neg: raw([](U a, U, U) { return -a; }); break;
      case Opcode::And: raw([](U a, U b, U) { return a & b; }); break;
      case Opcode::Or: raw([](U a, U b, U) { return a | b; }); break;
      case Opcode::Xor: raw([](U a, U b, U) { return a ^ b; }); break;
      case Opcode::Not: raw([](U a, U, U) { return ~a; }); break;
      case Opcode::Abs: raw([&](U a, U, U) { return is_less(a, 0) ? -a : a; }); break;
      case Opcode::Min: raw([&](U a, U b, U) { return is_less(a, b) ? a : b; }); break;
      case Opcode::Max: raw([&](U a, U b, U) { return is_less(a, b) ? b : a; }); break;
      case Opcode::Shl:
        raw([](U a, U b, U) { return static_cast<uint32_t>(b) >= 64 ? 0 : a << (b % 64); });
        break;
      case Opcode::Shr:
        raw([&](U a, U b, U) { return shift_right(a, static_cast<uint32_t>(b)); });
        break;
      case Opcode::Clz:
        raw([&](U a, U, U) { return std::countl_zero(as_type(a, type_)) - (64 - type_.bits); });
        break;
      case Opcode::Prmt: raw(permute); break;
      case Opcode::Mul:
      case Opcode::Mad: multiply(); break;
      case Opcode::Div:
      case Opcode::Rem: divide(); break;
      case Opcode::Shf: funnel_shift(); break;
      case Opcode::Bfe: extract_field(); break;
      case Opcode::Bfi: insert_field(); break;
      default: refuse();
    }
  }

  Warp& warp_;
  const Instruction& instruction_;
  Mask mask_;
  Type type_;  ///< Of the operands.
};

}  // namespace

void execute_arithmetic(Warp& warp, const Instruction& instruction, Mask mask) {
  Operation(warp, instruction, mask).run();
}

}  // namespace whet::emulator
