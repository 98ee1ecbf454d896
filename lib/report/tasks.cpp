#include "whet/report/tasks.h"

#include <fmt/format.h>

#include "whet/report/units.h"

namespace whet {
namespace {

std::string rate(const Workload& workload, double microseconds) {
  return microseconds > 0 ? format_number(workload.operations() / microseconds / 1000) : "-";
}

std::string kind_of(const Selection& selection) {
  if (selection.is_in_place) {
    return "in place";
  }
  return selection.is_default() ? "default" : "tuned";
}

}  // namespace

std::string describe(const Workload& workload) {
  const Stage& anchor = workload.stages[workload.anchor()];
  const std::string result =
      fmt::format("{}[{}]", name_of(workload.output_type().dtype), fmt::join(anchor.shape, ","));
  return anchor.reduces() ? fmt::format("{} over [{}]", result, fmt::join(anchor.reduction, ","))
                          : result;
}

std::string describe(const Selection& selection) {
  const auto& [record, match, label] = selection.candidate;
  if (selection.is_in_place) {
    return "no kernel: its parts are written in place";
  }
  if (match == Match::None) {
    return "default: " + selection.miss;
  }
  return fmt::format("{} '{}', {}{}{}", to_string(match), label, format_latency(record->latency_us),
                     record->confirmed ? "" : ", unconfirmed",
                     record->emulated ? ", emulated" : "");
}

Table task_table(const Model& model, std::span<const TaskGroup> groups, Equality equality,
                 std::span<const Selection> selections) {
  Table table{{{"task"}, {"count", Align::Right}, {"workload"}, {"computes"}}};
  if (!selections.empty()) {
    table.columns.push_back({"record"});
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    const Task& task = model.tasks[groups[i].front()];
    table.rows.push_back({task.name, std::to_string(groups[i].size()),
                          abbreviate(hashes_of(task.key).under(equality)),
                          describe(task.workload)});
    if (!selections.empty()) {
      table.rows.back().push_back(describe(selections[i]));
    }
  }
  return table;
}

Table tuning_table(const Progress& progress) {
  Table table{{{"task"},
               {"count", Align::Right},
               {"trials", Align::Right},
               {"default", Align::Right},
               {"tuned", Align::Right},
               {"speed-up", Align::Right},
               {"GOP/s", Align::Right}}};
  for (const auto& [task, count, trials, default_us, best_us, is_confirmed] : progress.tasks) {
    const bool measured = best_us > 0;
    table.rows.push_back(
        {task->name, std::to_string(count), std::to_string(trials),
         measured ? format_latency(default_us) : "-", measured ? format_latency(best_us) : "-",
         measured ? format_speed_up(default_us / best_us) : "-", rate(task->workload, best_us)});
  }
  return table;
}

Table benchmark_table(const Model& model, const Benchmark& benchmark,
                      const std::map<std::string, double>& baseline_us) {
  Table table{{{"task"},
               {"computes"},
               {"schedule"},
               {"time", Align::Right},
               {"share", Align::Right},
               {"GOP/s", Align::Right},
               {"/floor", Align::Right}}};
  if (!baseline_us.empty()) {
    table.columns.push_back({"change", Align::Right});
  }
  const double total = benchmark.sum_of(&Benchmark::Row::us);
  for (size_t i = 0; i < model.tasks.size(); ++i) {
    const Task& task = model.tasks[i];
    const auto& [selection, time, floor] = benchmark.tasks[i];
    table.rows.push_back(
        {task.name, describe(task.workload), kind_of(selection), format_latency(time),
         fmt::format("{:.1f}%", total > 0 ? 100 * time / total : 0), rate(task.workload, time),
         floor > 0 ? format_speed_up(time / floor) : "-"});
    if (!baseline_us.empty()) {
      const double before = baseline_us.contains(task.name) ? baseline_us.at(task.name) : 0;
      table.rows.back().push_back(before > 0 && time > 0 ? format_change(time / before) : "-");
    }
  }
  return table;
}

}  // namespace whet
