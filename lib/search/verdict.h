// The last word on a task: its finalists race against its default.
#pragma once

#include <span>
#include <string>

#include "whet/measure/worker.h"
#include "workshop.h"

namespace whet {

struct Verdict {
  Proposal winner;
  double default_us = 0;
  double ratio = 1;  ///< Of the winner's time to that.
};

/// What is known before the race.
struct Field {
  const Task& task;
  const Problem& problem;  ///< Its yardstick is the default's program.
  const Proposal& standard;
  double default_us = 0;
  std::vector<std::string> rivals;  ///< Traces. One may repeat another, or no longer apply.
};

/// Throws OutOfTime.
Verdict race_finalists(const Field& field, Workshop& workshop, Worker& worker,
                       const Deadline& deadline);

/// How long the default and so many rivals are raced.
Seconds race_time(double default_us, size_t rivals);

}  // namespace whet
