#include "whet/target/gpu.h"

#include <algorithm>
#include <array>

#include "whet/support/arithmetic.h"
#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet::gpu {
namespace {

/// The sizes are those of the largest common chip.
struct Generation {
  int capability;
  int64_t shared_kib;
  int multiprocessors;
  int64_t l2_mib;
};

constexpr auto generations = std::to_array<Generation>({
    {70, 96, 80, 6},
    {75, 64, 40, 4},
    {80, 163, 108, 40},
    {86, 99, 84, 6},
    {89, 99, 128, 48},
    {90, 227, 132, 50},
    {120, 99, 170, 96},
});

/// Every GPU has the first.
constexpr auto shared_sizes_kib = std::to_array<int64_t>({48, 64, 96, 99, 163, 227});

const Generation& generation_of(int capability) {
  return *std::prev(std::ranges::upper_bound(generations, capability, {}, &Generation::capability));
}

std::string shared_memory_feature(int64_t kib) {
  return fmt::format("shared-{}k", kib);
}

}  // namespace

int64_t registers_per_thread(int64_t threads) {
  // The file is divided among four schedulers, which hand it out eight registers at a time.
  constexpr int64_t registers = 65536;
  return std::min<int64_t>(registers / round_up(threads, 4 * int64_t{warp_size}) / 8 * 8, 255);
}

int capability_of(std::string_view architecture) {
  if (architecture.ends_with('a') || architecture.ends_with('f')) {
    architecture.remove_suffix(1);
  }
  const std::optional<int64_t> number =
      architecture.starts_with("sm_") ? parse_integer(architecture.substr(3)) : std::nullopt;
  if (!number || *number > 999) {
    throw UserError("a cuda target needs its GPU's architecture\n  give it like -arch=sm_80");
  }
  if (*number < generations.front().capability) {
    throw UserError("{} is too old\n  whet makes code for sm_{} and later", architecture,
                    generations.front().capability);
  }
  return static_cast<int>(*number);
}

Features features_of(int capability) {
  Features features{"cuda"};
  for (const int generation : {80, 90}) {
    if (generation <= capability) {
      features.insert(fmt::format("sm_{}", generation));
    }
  }
  for (const int64_t kib : std::span(shared_sizes_kib).subspan(1)) {
    if (kib <= generation_of(capability).shared_kib) {
      features.insert(shared_memory_feature(kib));
    }
  }
  return features;
}

Features features_for_shared_memory(int64_t bytes) {
  const auto* size = std::ranges::lower_bound(shared_sizes_kib, ceil_div(bytes, 1024));
  if (size == shared_sizes_kib.end()) {
    throw UserError("a block needs {} bytes of shared memory, and no GPU has over {} KiB", bytes,
                    shared_sizes_kib.back());
  }
  return size == shared_sizes_kib.begin() ? Features() : Features{shared_memory_feature(*size)};
}

Resources resources_of(int capability) {
  const Generation& generation = generation_of(capability);
  return {.vector_bytes = widest_access,
          .vector_registers = 32,
          .l1_bytes = 32 << 10,
          .l2_bytes = generation.l2_mib << 20,
          .multiprocessors = generation.multiprocessors,
          .shared_bytes = generation.shared_kib << 10};
}

}  // namespace whet::gpu
