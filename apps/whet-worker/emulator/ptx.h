// Reads the part of PTX that LLVM writes for whet's kernels. Anything else is refused, never
// guessed.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace whet::emulator {

/// What a GPU would refuse, fault on, or leave undefined.
class Violation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Type {
  char kind = 'b';  ///< 'b', 'u', 's' or 'f'. A predicate is one bit.
  int bits = 0;
};

/// A place in each thread's register file. Numbers, parameters and %tid.x have one too.
using Slot = uint32_t;

enum class Opcode : uint8_t {
  // clang-format off
  Mov, Cvt, Add, Sub, Mul, Mad, Fma, Div, Rem, Neg, Abs, Min, Max, Sqrt, Rcp, Copysign,
  And, Or, Xor, Not, Shl, Shr, Shf, Bfe, Bfi, Prmt, Clz, Setp, Selp,
  Ld, St, Cp, Bra, Ret,
  Bar, Shfl, Ldmatrix, Mma,  // These need the whole warp.
  // clang-format on
};

struct Instruction {
  Opcode opcode = Opcode::Mov;
  std::vector<std::string> modifiers;  ///< Without their dots.
  std::vector<Type> types;
  /// Each is one slot, or those of a {vector}. That of an [address] is its base.
  std::vector<std::vector<Slot>> operands;
  std::vector<int64_t> offsets;  ///< For each operand, what an address adds to its base.
  Slot predicate = 0;
  bool is_negated = false;
  size_t target = 0;  ///< Of a branch.
  std::string text;

  bool has(std::string_view modifier) const;
  Slot slot(size_t operand) const { return operands.at(operand).front(); }
};

struct Function {
  static constexpr Slot always = 0;  ///< A predicate that is true.
  static constexpr Slot block_number = 1;
  static constexpr Slot thread_number = 2;

  std::vector<Slot> parameters;
  std::map<Slot, uint64_t> constants{{always, 1}};
  Slot slots = 3;
  std::vector<Instruction> code;
  uint64_t local_bytes = 0;
  uint32_t most_threads = 1024;
  uint32_t most_shared_bytes = 48 << 10;  ///< Until the driver is asked for more.
};

/// The kernels by their names. Throws Violation.
std::map<std::string, Function, std::less<>> parse_ptx(std::string_view text);

}  // namespace whet::emulator
