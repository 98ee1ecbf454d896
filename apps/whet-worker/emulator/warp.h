// The threads of a warp, and the instructions that they execute.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "memory.h"
#include "ptx.h"

namespace whet::emulator {

inline constexpr int warp_size = 32;

/// A bit for each thread of a warp.
using Mask = uint32_t;

/// Bits above a register's width hold anything, so each read takes only those of its type.
using Register = std::array<uint64_t, warp_size>;

struct Warp {
  std::vector<Register> registers;  ///< By Slot.
  int first_thread = 0;
  std::vector<std::string> local;  ///< Each thread's memory.
  GlobalMemory* global = nullptr;
  SharedMemory* shared = nullptr;

  Register& operator[](Slot slot) { return registers[slot]; }
};

template <typename Visit>
void for_each_lane(Mask mask, const Visit& visit) {
  for (; mask != 0; mask &= mask - 1) {
    visit(std::countr_zero(mask));
  }
}

/// The low bits that a type has, extended as its kind asks.
inline uint64_t as_type(uint64_t bits, Type type) {
  const int spare = 64 - type.bits;
  return type.kind == 's' ? static_cast<uint64_t>(static_cast<int64_t>(bits << spare) >> spare)
                          : bits << spare >> spare;
}

/// From Mov to Selp.
void execute_arithmetic(Warp& warp, const Instruction& instruction, Mask mask);
/// Ld, St, Cp and Ldmatrix.
void execute_access(Warp& warp, const Instruction& instruction, Mask mask);
/// Shfl and Mma.
void execute_collective(Warp& warp, const Instruction& instruction, Mask mask);

}  // namespace whet::emulator
