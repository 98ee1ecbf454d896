#include "whet/target/gpu.h"

#include <algorithm>
#include <array>

#include "whet/support/arithmetic.h"
#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet::gpu {
namespace {

constexpr int64_t kib = 1024;
constexpr int64_t mib = 1024 * kib;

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

/// The generations that brought instructions which we use.
constexpr std::array generations_with_features{80, 90};

/// Every GPU has the first.
constexpr auto shared_sizes_kib = std::to_array<int64_t>({48, 64, 96, 99, 163, 227});

const Generation& generation_of(int capability) {
  return *std::prev(std::ranges::upper_bound(generations, capability, {}, &Generation::capability));
}

std::string shared_memory_feature(int64_t size_kib) {
  return fmt::format("shared-{}k", size_kib);
}

}  // namespace

int64_t registers_per_thread(int64_t threads) {
  // A multiprocessor's registers are divided among its schedulers, each of which has whole warps.
  constexpr int64_t registers = 65536;
  constexpr int64_t schedulers = 4;
  constexpr int64_t handed_out_at_a_time = 8;
  constexpr int64_t most_addressable = 255;
  const int64_t share = registers / round_up(threads, schedulers * warp_size);
  return std::min(share - (share % handed_out_at_a_time), most_addressable);
}

int capability_of(std::string_view architecture) {
  constexpr std::string_view prefix = "sm_";
  constexpr int64_t largest_number = 999;
  if (architecture.ends_with('a') || architecture.ends_with('f')) {
    architecture.remove_suffix(1);
  }
  const std::optional<int64_t> number = architecture.starts_with(prefix)
                                            ? parse_integer(architecture.substr(prefix.size()))
                                            : std::nullopt;
  if (!number || *number > largest_number) {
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
  for (const int generation : generations_with_features) {
    if (generation <= capability) {
      features.insert(fmt::format("sm_{}", generation));
    }
  }
  for (const int64_t size : std::span(shared_sizes_kib).subspan(1)) {
    if (size <= generation_of(capability).shared_kib) {
      features.insert(shared_memory_feature(size));
    }
  }
  return features;
}

Features features_for_shared_memory(int64_t bytes) {
  const auto* size = std::ranges::lower_bound(shared_sizes_kib, ceil_div(bytes, kib));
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
          .l1_bytes = 32 * kib,
          .l2_bytes = generation.l2_mib * mib,
          .multiprocessors = generation.multiprocessors,
          .shared_bytes = generation.shared_kib * kib};
}

}  // namespace whet::gpu
