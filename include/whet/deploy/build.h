// From a model and tuning logs to its plan.
#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "whet/codegen/codegen.h"
#include "whet/database/lookup.h"
#include "whet/deploy/ceilings.h"
#include "whet/plan/plan.h"
#include "whet/plan/variant.h"
#include "whet/search/groups.h"
#include "whet/search/thrift.h"

namespace whet {

/// Where schedules are looked for, and what bounds the choice.
struct Source {
  const Database& database;
  const Target& target;
  Equality equality = Equality::Structure;
  Ceilings ceilings;
  /// Whether kernels for other targets are to read the same weights.
  bool shares_weights = false;
};

/// The schedule that a task gets.
struct Selection {
  Trace trace;
  Candidate candidate;             ///< Its match is None for the default schedule.
  std::string miss;                ///< Why there is no record, if there is none.
  std::set<std::string> rejected;  ///< The traces whose code was found wrong.
  Thrift thrift = Thrift::None;    ///< What the ceilings have asked of it.
  /// The task is a concatenation that its parts write. It has no trace and no record, and its match
  /// is the worst of theirs.
  bool is_in_place = false;
  /// The task is an alternative's and has no record. The one here is of the task that it replaces,
  /// and the trace follows what the search found for that.
  bool is_borrowed = false;
  /// For one of the model's own tasks: the task that an alternative has in its place, and that all
  /// the above is about.
  std::optional<Task> stand_in;

  bool is_default() const { return candidate.match == Match::None; }
};

struct Build {
  std::shared_ptr<const Variant> variant;  ///< The plan is of its model.
  Plan plan;
  std::vector<Selection> selections;  ///< Of each step.

  bool has_lost_alternatives = false;  ///< One was found wrong, and all have given way.

  /// How many records have given way. All the alternatives count as one.
  int64_t rejections() const;
};

/// Takes the alternatives that are sure or that the logs have chosen. Each step gets the best
/// record that still applies; one that does not gives a warning. Throws DoesNotFit, and OutOfTime.
Build build_model(const Model& model, const Source& source, const Deadline& deadline = {});

/// One for each source, with weights that lie alike in all as far as their schedules allow.
std::vector<Build> build_editions(const Model& model, std::span<const Source> sources);

/// As build_model(), for a variant of the model, or of a part of it. The ceilings do not count.
Build build_variant(Variant variant, const Model& model, const Source& source,
                    const Deadline& deadline = {});

/// Rejects a step's record, and takes the next best or else the default schedule.
Build give_way(const Build& build, size_t step, const Model& model, const Source& source);

/// What build_variant() would select for one assignment of a variant of the model.
Selection select_schedule(const Assignment& assignment, const Model& model, const Source& source);
/// What build_model() would select for each of the model's own tasks.
std::vector<Selection> select_schedules(const Model& model, const Source& source);

/// One for each of the model's own tasks.
std::vector<Selection> by_task(const Build& build);

/// Equal tasks get one record, unless it fails with the weights of some. Then this is one of those.
const Selection& worst_of(const TaskGroup& group, std::span<const Selection> of_tasks);

}  // namespace whet
