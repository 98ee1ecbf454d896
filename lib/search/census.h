// What a kernel does in one run, counted from its IR. That takes far less time than compiling it.
#pragma once

#include <array>
#include <optional>

#include "whet/lower/ir.h"
#include "whet/target/target.h"

namespace whet {

/// Work on vectors counts once for each register.
enum class Work : uint8_t {
  Products,  ///< Multiply-adds and dot products.
  Arithmetic,
  Shuffles,
  Loads,
  Stores,
  Scalars,  ///< Of indices.
  Iterations,
  Spills,  ///< Live values that no register is left for.
  Stalls,  ///< Idle slots, in a loop that waits for its own last results.
  Slow,    ///< Divisions, masked accesses, and the lanes of gathers.
};

inline constexpr size_t kinds_of_work = static_cast<size_t>(Work::Slow) + 1;

struct Census {
  std::array<double, kinds_of_work> counts{};

  double& operator[](Work work) { return counts[static_cast<size_t>(work)]; }
  double operator[](Work work) const { return counts[static_cast<size_t>(work)]; }
};

/// Nothing for a kernel that shares its work among threads, which counts say little about.
std::optional<Census> census_of(const ir::Function& function, const Resources& resources,
                                std::span<const int64_t> sizes = {});

}  // namespace whet
