#include <algorithm>
#include <array>

#include "whet/support/text.h"
#include "whet/target/gpu.h"
#include "whet/target/platform.h"
#include "whet/target/target.h"

namespace whet {
namespace {

struct Registers {
  std::string_view sign;  ///< A feature, or how the name of an architecture starts.
  int bytes;
  int count;
};

/// Without vectors, a tile is held in ordinary registers: in those that addressing leaves over.
constexpr Registers scalar_registers{"", 4, 8};
/// The first row that fits applies.
constexpr auto register_files = std::to_array<Registers>({
    {"avx512f", 64, 32},
    {"avx", 32, 16},
    {"sse2", 16, 16},
    {"aarch64", 16, 32},
    {"neon", 16, 16},
    {"mve", 16, 8},
    {"zvl1024b", 128, 32},
    {"zvl512b", 64, 32},
    {"zvl256b", 32, 32},
    {"zvl128b", 16, 32},
    {"riscv", 4, 20},  // It has twice as many ordinary registers as 32-bit Arm.
});

const Registers& registers_of(const Target& target) {
  const std::string architecture = target.architecture();
  const auto* found = std::ranges::find_if(register_files, [&](const Registers& row) {
    return target.has(row.sign) || architecture.starts_with(row.sign);
  });
  return found == register_files.end() ? scalar_registers : *found;
}

int scalar_registers_of(const Target& target) {
  constexpr int of_first_thumb = 8;
  constexpr int of_riscv = 27;  // Less one for a product, which it cannot add in the same step.
  const std::string architecture = target.architecture();
  if (architecture == "thumbv6m" || architecture == "thumbv8m.base") {
    return of_first_thumb;
  }
  return architecture.starts_with("riscv") ? of_riscv : Resources().scalar_registers;
}

struct Caches {
  std::string_view signs;  ///< CPUs, or features that give them away, separated by spaces.
  int64_t l1_kib;
  int64_t l2_kib;  ///< One core's share. Where chips differ, it is that of the preset.
};

constexpr Caches usual_caches{"", 32, 256};
/// These keep scratch small, for want of memory.
constexpr Caches microcontroller_caches{"", 8, 16};
constexpr auto known_caches = std::to_array<Caches>({
    {"amx-tile", 48, 2048},  // LLVM mistakes the Xeons that are newer than it for other CPUs.
    {"skylake-avx512 cascadelake cooperlake x86-64-v4 znver4", 32, 1024},
    {"icelake-client rocketlake", 48, 512},
    {"icelake-server tigerlake alderlake", 48, 1280},
    {"raptorlake meteorlake arrowlake arrowlake-s lunarlake", 48, 2048},
    {"znver1 znver2 znver3", 32, 512},
    {"znver5", 48, 1024},
    {"cortex-a53 cortex-a55 spacemit-x60", 32, 128},
    {"cortex-a76 cortex-a77", 64, 512},
    {"cortex-a78 cortex-a78ae", 64, 256},
    {"neoverse-n1 neoverse-n2 neoverse-v1", 64, 1024},
    {"neoverse-v2", 64, 2048},
});

const Caches& caches_of(const Target& target) {
  const auto* found = std::ranges::find_if(known_caches, [&](const Caches& row) {
    return std::ranges::any_of(split(row.signs, " "), [&](const std::string& sign) {
      return sign == target.cpu || target.has(sign);
    });
  });
  if (found != known_caches.end()) {
    return *found;
  }
  return is_microcontroller(target) ? microcontroller_caches : usual_caches;
}

}  // namespace

Resources resources_of(const Target& target) {
  if (target.is_gpu()) {
    return gpu::resources_of(gpu::capability_of(target.cpu));
  }
  constexpr int64_t kib = 1024;
  const Registers& registers = registers_of(target);
  const Caches& caches = caches_of(target);
  return {.vector_bytes = registers.bytes,
          .vector_registers = registers.count,
          .scalar_registers = scalar_registers_of(target),
          .l1_bytes = caches.l1_kib * kib,
          .l2_bytes = caches.l2_kib * kib};
}

}  // namespace whet
