// A whole model as the log compiles it, against the same model with default schedules.
#pragma once

#include "whet/deploy/build.h"
#include "whet/measure/worker.h"
#include "whet/search/compiler.h"

namespace whet {

struct Comparison {
  double default_us = 0;
  double tuned_us = 0;
  bool is_estimate = false;  ///< They are sums of the tasks' own times, for want of a race.
  bool is_clearly_slower = false;
  int64_t wrong = 0;  ///< Records whose code is wrong in this model. Each has given a warning.
};

/// Whether both runs ended alike, with outputs that are equal within the usual tolerance.
bool agree(const RunOutcome& one, const RunOutcome& other);

/// Races the two, in the middle of any ranges. If their outputs differ, each step is checked to
/// find which is to blame; a default is a WrongCode. Throws OutOfTime, and leaves the worker with
/// the deadline.
Comparison compare_with_default(const Model& model, const Source& source, Worker& worker,
                                Compiler& compiler, const Deadline& deadline = {});

}  // namespace whet
