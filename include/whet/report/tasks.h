// What became of a model's tasks, as text.
#pragma once

#include <span>
#include <string>

#include "whet/deploy/execute.h"
#include "whet/report/table.h"
#include "whet/search/tuner.h"

namespace whet {

/// As "i8[125,64] over [64]": the shape of the anchor.
std::string describe(const Workload& workload);

/// Which record was taken and at which level, or why none was.
std::string describe(const Selection& selection);

/// A row for each group. `selections` has one for each, or is empty.
Table task_table(const Model& model, std::span<const TaskGroup> groups, Equality equality,
                 std::span<const Selection> selections);

std::string progress_line(const Progress& progress);
Table tuning_table(const Progress& progress);
Table benchmark_table(const Model& model, const Benchmark& benchmark);

}  // namespace whet
