#pragma once

#include <optional>

#include "whet/schedule/schedule.h"

namespace whet {

/// What to fetch at the top of each iteration of a nest's innermost serial loop.
struct Prefetches {
  VarId loop{};
  TensorId tensor{};
  Indices bytes;
};

/// For a nest whose constants are packed. Nothing unless one of its loops asks for it, and has
/// weights of its own.
std::optional<Prefetches> plan_prefetches(const Schedule& schedule, const Nest& nest);

}  // namespace whet
