// The instructions in which threads use each other's registers. The layouts are those of the PTX
// manual, under "Matrix Fragments for mma.m16n8k16" and "mma.m16n8k32". They are written as it has
// them, element by element, and share nothing with the compiler's.
#include <numeric>

#include "warp.h"
#include "whet/support/half.h"

namespace whet::emulator {
namespace {

constexpr int rows = 16;
constexpr int columns = 8;
constexpr int largest_depth = 32;

struct Position {
  int row = 0;
  int column = 0;
};

Position position_in_a(int lane, int i, bool is_half) {
  const int group = lane >> 2;
  const int in_group = lane % 4;
  if (is_half) {
    return {i < 2 || (i >= 4 && i < 6) ? group : group + 8,
            (in_group * 2) + (i & 1) + (i < 4 ? 0 : 8)};
  }
  return {i < 4 || (i >= 8 && i < 12) ? group : group + 8,
          (in_group * 4) + (i & 3) + (i < 8 ? 0 : 16)};
}

Position position_in_b(int lane, int i, bool is_half) {
  const int in_group = lane % 4;
  return {is_half ? (in_group * 2) + (i & 1) + (i < 2 ? 0 : 8)
                  : (in_group * 4) + (i & 3) + (i < 4 ? 0 : 16),
          lane >> 2};
}

Position position_in_c(int lane, int i) {
  return {(lane >> 2) + (i < 2 ? 0 : 8), (lane % 4 * 2) + (i & 1)};
}

/// Element `i` of a thread's fragment. A double holds every product, and every sum of integer ones.
double element_of(Warp& warp, const std::vector<Slot>& fragment, int lane, int i, Type type) {
  const int in_register = 32 / type.bits;
  const uint64_t bits =
      as_type(warp[fragment.at(i / in_register)][lane] >> (i % in_register * type.bits), type);
  return type.kind == 'f' ? float_of_half(bits) : static_cast<double>(static_cast<int64_t>(bits));
}

void multiply_matrices(Warp& warp, const Instruction& instruction) {
  const Type left = instruction.types.at(1);
  const Type right = instruction.types.at(2);
  const bool is_half = left.kind == 'f';
  const int depth = is_half ? 16 : 32;
  if (!instruction.has("m16n8k" + std::to_string(depth)) || instruction.types.at(0).bits != 32 ||
      left.bits * depth != 256) {
    throw Violation("the emulator does not know this form");
  }
  std::array<std::array<double, largest_depth>, rows> a{};
  std::array<std::array<double, largest_depth>, columns> b{};  // Transposed.
  for (int lane = 0; lane < warp_size; ++lane) {
    for (int i = 0; i < rows * depth / warp_size; ++i) {
      const auto [row, column] = position_in_a(lane, i, is_half);
      a[row][column] = element_of(warp, instruction.operands.at(1), lane, i, left);
    }
    for (int i = 0; i < depth * columns / warp_size; ++i) {
      const auto [row, column] = position_in_b(lane, i, is_half);
      b[column][row] = element_of(warp, instruction.operands.at(2), lane, i, right);
    }
  }
  for (int lane = 0; lane < warp_size; ++lane) {
    std::array<uint64_t, 4> sums{};
    for (int i = 0; i < std::ssize(sums); ++i) {
      const auto [row, column] = position_in_c(lane, i);
      const double sum =
          std::inner_product(a[row].begin(), a[row].begin() + depth, b[column].begin(), 0.0);
      const auto before = static_cast<uint32_t>(warp[instruction.operands.at(3).at(i)][lane]);
      sums[i] =
          is_half ? std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<float>(before) + sum))
                  : before + static_cast<int64_t>(sum);
    }
    for (int i = 0; i < std::ssize(sums); ++i) {
      warp[instruction.operands.at(0).at(i)][lane] = sums[i];
    }
  }
}

void shuffle(Warp& warp, const Instruction& instruction, Mask mask) {
  const Register values = warp[instruction.slot(1)];
  for_each_lane(mask, [&](int lane) {
    const uint64_t other = lane ^ (warp[instruction.slot(2)][lane] % warp_size);
    if (((mask >> other) & 1) == 0 ||
        static_cast<uint32_t>(warp[instruction.slot(3)][lane]) != warp_size - 1) {
      throw Violation("a thread reads the register of one that takes no part");
    }
    warp[instruction.slot(0)][lane] = values[other];
  });
}

}  // namespace

void execute_collective(Warp& warp, const Instruction& instruction, Mask mask) {
  if (instruction.opcode == Opcode::Mma) {
    multiply_matrices(warp, instruction);
  } else {
    shuffle(warp, instruction, mask);
  }
}

}  // namespace whet::emulator
