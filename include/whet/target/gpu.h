// What NVIDIA's GPUs have in common, and what tells them apart.
#pragma once

#include <cstdint>
#include <string_view>

#include "whet/target/target.h"

namespace whet::gpu {

inline constexpr int warp_size = 32;
inline constexpr int most_threads = 1024;  ///< In a block.
inline constexpr int widest_access = 16;   ///< In bytes.

/// The registers that each thread of a block can have.
int64_t registers_per_thread(int64_t threads);

/// 80 for "sm_80" or "sm_80a". Throws UserError.
int capability_of(std::string_view architecture);

/// "cuda", each generation up to the GPU's own, and each size of shared memory up to its own.
Features features_of(int capability);

/// What a kernel with this much shared memory needs. Throws UserError if no GPU has that much.
Features features_for_shared_memory(int64_t bytes);

Resources resources_of(int capability);

}  // namespace whet::gpu
