// What one run tunes of its models, once their alternatives are chosen.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "whet/deploy/batch.h"
#include "whet/plan/outline.h"
#include "whet/plan/variant.h"
#include "whet/search/groups.h"

namespace whet {

/// The fields mean what the flags of their names do.
struct TaskChoice {
  Equality equality = Equality::Structure;
  std::vector<std::string> tasks;
  Shard shard;

  bool is_everything() const { return tasks.empty() && shard.count == 1; }
};

struct Agenda {
  /// `variants` has one for each model. Throws UserError for the name of a task that none has.
  Agenda(const Batch& batch, std::span<const Variant> variants, const Target& target,
         const TaskChoice& choice);

  std::vector<Assignment> assignments;  ///< Of all the models.
  std::vector<size_t> owners;           ///< The model of each assignment.
  std::vector<TaskGroup> groups;        ///< Those that are tuned.
  /// The models' own tasks that alternatives have replaced, each workload once. They still get a
  /// record, which serves the same model when it has been trained again.
  std::vector<Assignment> spares;
  std::vector<std::string> in_place;  ///< Tasks that were named, but have no kernel.
};

}  // namespace whet
