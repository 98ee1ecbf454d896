// Picking among a nest's loops.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "whet/schedule/schedule.h"

namespace whet::lowering {

template <typename Predicate>
std::vector<Loop> loops_where(std::span<const Loop> loops, Predicate predicate) {
  std::vector<Loop> chosen;
  std::ranges::copy_if(loops, std::back_inserter(chosen), predicate);
  return chosen;
}

std::vector<Var> vars_of(std::span<const Loop> loops);

/// Those of `loops` that any of the expressions depends on, in order.
std::vector<Var> vars_used(std::span<const Expr> expressions, std::span<const Loop> loops);

/// Counts through the iterations of loops that lie one inside the other.
Index iteration_of(std::span<const Loop> loops);

}  // namespace whet::lowering
