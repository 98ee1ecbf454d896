// Checking and timing a batch of programs, on all the workers at once.
#pragma once

#include <functional>
#include <span>

#include "whet/measure/worker.h"
#include "workshop.h"

namespace whet {

/// What the trials report to. No two of its functions are ever running at the same time.
struct Referee {
  /// Asked before each place in the batch, whether or not it has a program.
  std::function<bool()> may_go_on;
  /// The ratio to beat.
  std::function<double()> best_ratio;
  std::function<void(size_t place, const TrialResult& result)> take;
};

/// Returns when no worker is busy any more.
void run_trials(const Programs& programs, const Problem& problem, std::span<Worker> workers,
                const Referee& referee);

}  // namespace whet
