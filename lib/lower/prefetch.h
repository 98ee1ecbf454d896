#pragma once

#include <vector>

#include "whet/schedule/schedule.h"

namespace whet {

/// A line to fetch at the top of each iteration of a loop.
struct Prefetch {
  VarId loop{};
  TensorId tensor{};
  Index bytes;
};

/// What the loops of a nest ask for, once its constants are packed.
std::vector<Prefetch> plan_prefetches(const Schedule& schedule, const Nest& nest);

}  // namespace whet
