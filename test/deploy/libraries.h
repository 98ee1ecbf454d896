// Runs a whole model, or holds its library to the evaluator.
#pragma once

#include "machines.h"
#include "testing.h"
#include "whet/deploy/check.h"
#include "whet/deploy/execute.h"
#include "whet/search/space.h"

namespace whet::testing {

/// The outputs of a first call.
inline std::vector<Tensor> run_model(const Model& model, const Source& source, Worker& worker,
                                     Arguments arguments) {
  return run_calls(model, source, worker, {std::move(arguments)}).front();
}

/// With the schedules of `database`, none of which may have to give way.
inline void check_library(Machine& machine, const Graph& graph, const Database& database = {}) {
  const Model model(graph);
  const Source source{database, machine.target};
  const CheckResult result = check_model(graph, model, source, {}, machine.worker);
  CHECK(result.failure == "");
  CHECK(result.rejected == 0);
  for (const Difference& difference : result.outputs) {
    CHECK(difference.fault == "");
  }
}

/// One of the search's samples for each task.
inline Database sampled_schedules(const Graph& graph, const Target& target, Random& random) {
  Database database;
  for (const Task& task : extract_tasks(graph)) {
    database.add({hashes_of(task.key), std::make_shared<Target>(target),
                  to_string(propose(task.workload, target, {}, &random).trace)});
  }
  return database;
}

}  // namespace whet::testing
