// From a model and tuning logs to its plan.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "whet/codegen/codegen.h"
#include "whet/database/lookup.h"
#include "whet/plan/plan.h"
#include "whet/search/groups.h"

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
  Candidate candidate;             ///< Its match is None for the default schedule.
  std::string miss;                ///< Why there is no record, if there is none.
  std::set<std::string> rejected;  ///< The traces whose code was found wrong.
  /// The task is a concatenation that its parts write. It has no trace and no record, and its match
  /// is the worst of theirs.
  bool is_in_place = false;

  bool is_default() const { return candidate.match == Match::None; }
};

struct Build {
  Plan plan;
  std::vector<Selection> selections;  ///< Of each step.

  /// How many records have given way.
  int64_t rejections() const;
};

/// Each step gets the best record that still applies; one that does not gives a warning. Throws
/// OutOfTime.
Build build_model(const Model& model, const Source& source, const Deadline& deadline = {});

/// Rejects a step's record, and takes the next best or else the default schedule.
Build give_way(const Build& build, size_t step, const Model& model, const Source& source);

/// What build_model() would select for one assignment.
Selection select_schedule(const Assignment& assignment, const Source& source);
/// The same for each of the model's tasks.
std::vector<Selection> select_schedules(const Model& model, const Source& source);

/// From one for each assignment of the outline to one for each task of the model.
std::vector<Selection> by_task(std::span<const Selection> selections, const Model& model,
                               const Outline& outline);

/// Equal tasks get one record, unless it fails with the weights of some. Then this is one of those.
const Selection& worst_of(const TaskGroup& group, std::span<const Selection> of_tasks);

}  // namespace whet
