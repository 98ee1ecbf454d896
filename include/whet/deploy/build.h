// From tasks and tuning logs to one module.
#pragma once

#include <string>
#include <vector>

#include "whet/codegen/codegen.h"
#include "whet/database/lookup.h"
#include "whet/deploy/model.h"
#include "whet/schedule/trace.h"

namespace whet {

/// Where schedules are looked for.
struct Source {
  const Database& database;
  const Target& target;
  Equality equality = Equality::Structure;
};

/// The schedule that a task gets.
struct Selection {
  Trace trace;
  Candidate candidate;  ///< Its match is None for the default schedule.
  std::string miss;     ///< Why there is no record, if there is none.
};

/// The best record that still applies; one that does not gives a warning.
Selection select_schedule(const Task& task, const Source& source);

struct Build {
  Module module;  ///< With one call for each task.
  std::vector<Selection> selections;
};

/// Selects, lowers, and plans one workspace in which tensors that are never alive together overlap.
Build build_model(const Model& model, const Source& source);

}  // namespace whet
