// One block of memory, in which buffers that are never alive together overlap.
#pragma once

#include <cstdint>
#include <map>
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

/// By the places of a step's output and of an input that dies there: see ir::leads_of().
using Leads = std::map<std::pair<size_t, size_t>, int64_t>;

Workspace pack_workspace(std::span<const Lifetime> lifetimes, const Leads& leads = {});

}  // namespace whet
