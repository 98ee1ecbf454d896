// One block of memory, in which buffers that are never alive together overlap.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace whet {

/// Bytes that must be left alone from one step to another, both included.
struct Lifetime {
  int64_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
};

struct Workspace {
  std::vector<int64_t> offsets;  ///< Of each lifetime, aligned to buffer_alignment.
  int64_t bytes = 0;
};

Workspace pack_workspace(std::span<const Lifetime> lifetimes);

}  // namespace whet
