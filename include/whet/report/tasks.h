// What became of a model's tasks, as text.
#pragma once

#include <map>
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

Table tuning_table(const Progress& progress);

/// The tasks of each row of a benchmark's table: one, or all that are equal.
std::vector<TaskGroup> benchmark_rows(const Model& model, const Benchmark& benchmark,
                                      std::optional<Equality> summed, bool slowest_first);

/// Whether the kernel does less arithmetic than the task has, and so can beat the task's floor.
bool skips_work(const Task& task, const Selection& selection);

/// Whether that is what a row has done.
bool is_under_floor(const Model& model, const Benchmark& benchmark, const TaskGroup& row);

/// `baseline_us` has earlier times by the task's name, or is empty.
Table benchmark_table(const Model& model, const Benchmark& benchmark,
                      std::span<const TaskGroup> rows,
                      const std::map<std::string, double>& baseline_us);

/// Time against size.
Table curve_table(const Model& model, const Benchmark& benchmark);

}  // namespace whet
