// The data that a task's candidates are checked and timed on.
#pragma once

#include "whet/graph/tasks.h"
#include "whet/measure/worker.h"
#include "whet/schedule/schedule.h"
#include "whet/support/random.h"

namespace whet {

/// Floats are in [-1, 1), bytes take every value, and wider integers are from 0 to `largest`.
Tensor random_tensor(const TensorType& type, Random& random, int64_t largest);

/// Seeded inputs and the reference output. That comes from the evaluator or, for a task too large
/// for it, from the unscheduled loop nest, run by `worker`.
Problem problem_of(const Task& task, const Target& target, Worker& worker);

/// Lowers and compiles one schedule of a task.
Program compile_task(const Task& task, const Schedule& schedule, const Target& target);

/// Throws UserError, with the way out, unless the worker can execute the target's code.
void require_runnable(const Target& target, const WorkerInfo& worker);

}  // namespace whet
