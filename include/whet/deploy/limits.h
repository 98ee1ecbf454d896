// What a machine can do at best, for telling how far a task is from it.
#pragma once

#include "whet/measure/worker.h"
#include "whet/plan/model.h"
#include "whet/target/target.h"

namespace whet {

/// Each is the rate of a kernel that is bound by nothing else, on the target's threads.
struct Limits {
  double float_gops = 0;    ///< A multiply-add counts as two operations.
  double integer_gops = 0;  ///< Of 8-bit products.
  double cache_gbps = 0;    ///< Reading what the previous task has just written.
  double weights_gbps = 0;  ///< Reading as many bytes as the model has weights, over and over.
};

/// Takes a fraction of a second.
Limits measure_limits(const Model& model, const Target& target, Worker& worker);

/// The bytes of a task's inputs, constants and output.
int64_t traffic_of(const Task& task);

/// The longer of the times that its arithmetic and its traffic take at the limits. Winograd's
/// algorithm, which needs less arithmetic, can go under it.
double floor_us(const Task& task, const Limits& limits);

}  // namespace whet
