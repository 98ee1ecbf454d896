#include "whet/report/report.h"

#include <algorithm>
#include <map>

#include "whet/database/query.h"
#include "whet/deploy/choices.h"
#include "whet/deploy/runs.h"
#include "whet/report/records.h"

namespace whet {
namespace {

Report::Entry entry_of(const Task& task, const TaskGroup& group, const Selection& selection,
                       const Source& source) {
  Report::Entry entry{&task, group, std::ssize(group), selection};
  entry.loops = to_string(replay(entry.selection.trace, entry.kernel().workload));
  if (const Record* record = selection.candidate.record;
      record != nullptr && !selection.is_borrowed) {
    entry.trials = history(source.database, hashes_of(entry.kernel().key), source.equality,
                           *record->target, record->emulated);
    entry.default_us = record->latency_us / record->ratio;
    entry.tuned_us = record->latency_us;
  }
  return entry;
}

std::vector<Report::Machine> machines_of(std::span<const Report::Entry> entries,
                                         const Source& source) {
  std::map<std::pair<bool, Target>, Records> best;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Query query{source.equality, std::vector{hashes_of(entries[i].kernel().key)}};
    for (const Records& ranking : find_best(source.database, query)) {
      const Record* record = ranking.front();
      best.try_emplace({record->emulated, *record->target}, entries.size()).first->second[i] =
          record;
    }
  }
  std::vector<Report::Machine> machines;
  for (auto& [key, records] : best) {
    machines.push_back({name_of(key.second, key.first), std::move(records)});
  }
  return machines;
}

std::vector<Report::Choice> choices_of(const Model& model, const Source& source) {
  std::vector<Report::Choice> choices;
  const auto add = [&](const Alternative& alternative, bool is_taken) {
    Report::Choice choice{.kind = alternative.kind,
                          .is_sure = alternative.is_sure,
                          .is_taken = is_taken,
                          .verdict = verdict_on(alternative, source)};
    for (const Task& task : alternative.before.tasks) {
      choice.tasks.push_back(model.tasks[task.origins.front()].name);
    }
    choices.push_back(std::move(choice));
  };
  const auto arbiter = [&](const Alternative& alternative) {
    const bool is_taken = is_chosen(alternative, source);
    if (!is_taken) {
      add(alternative, /*is_taken=*/false);
    }
    return is_taken;
  };
  for (const Alternative& alternative : vary(model, wishes_for(source.target), arbiter).taken) {
    add(alternative, /*is_taken=*/true);
  }
  std::ranges::stable_partition(choices, &Report::Choice::is_taken);
  return choices;
}

/// Each record's time is scaled from its task's typical run, by the work.
std::vector<Report::Point> curve_by_records(const Report& report) {
  std::vector<Report::Point> curve;
  for (const Shape& run :
       report.model.sizes.varies() ? runs_to_time(report.model) : std::vector<Shape>()) {
    Report::Point& point = curve.emplace_back(Report::Point{run});
    for (const Report::Entry& entry : report.entries) {
      for (const size_t place : entry.group) {
        const double share = report.model.tasks[place].share_of_typical(run);
        point.default_us += share * entry.default_us;
        point.tuned_us += share * entry.tuned_us;
      }
    }
  }
  return curve;
}

/// The mean of one run of the group's tasks, scaled so that all tasks add up to `whole_us`.
double time_of(const Task& task, const TaskGroup& group, const Benchmark& benchmark,
               double whole_us) {
  double own = 0;
  for (const size_t i : group) {
    own += benchmark.tasks[i].us;
  }
  const double share = own > 0 ? own / benchmark.total_us() : 0;
  return share * whole_us / static_cast<double>(group.size()) /
         std::max(task.typical_repeats(), 1.0);
}

}  // namespace

Report gather_report(const Model& model, std::string title, const Source& source) {
  Report report{model, std::move(title), source.target};
  const std::vector<Selection> selections = select_schedules(model, source);
  std::vector<Task> kernels;
  kernels.reserve(model.tasks.size());
  for (size_t task = 0; task < model.tasks.size(); ++task) {
    kernels.push_back(selections[task].stand_in.value_or(model.tasks[task]));
  }
  for (TaskGroup& group : group_tasks(kernels, source.equality)) {
    std::erase_if(group, [&](size_t task) {
      return selections[task].is_in_place || kernels[task].origins.front() != task;
    });
    if (!group.empty()) {
      const size_t first = group.front();
      report.entries.push_back(entry_of(model.tasks[first], group, selections[first], source));
    }
  }
  report.curve = curve_by_records(report);
  report.choices = choices_of(model, source);
  report.machines = machines_of(report.entries, source);
  if (source.ceilings.exist() || capabilities_of(source.target).has_little_memory) {
    report.memory = {build_model(model, source).plan, trade_offs_of(model, source)};
  }
  return report;
}

void measure_report(Report& report, const Source& source, Worker& worker, Seconds duration) {
  // Two profiles are taken at different times, and so at different clock rates. They only give each
  // task's share; the totals come from a race.
  const Database empty;
  const Benchmark before = bench_model(report.model, {empty, source.target}, worker, duration / 2);
  const Benchmark after = bench_model(report.model, source, worker, duration / 2);
  Compiler compiler(source.target);
  const Comparison whole = compare_with_default(report.model, source, worker, compiler);

  report.curve.clear();
  for (size_t i = 0; i < after.curve.size(); ++i) {
    report.curve.push_back(
        {after.curve[i].run, before.curve[i].whole.median_us, after.curve[i].whole.median_us});
  }
  for (Report::Entry& entry :
       std::span(report.entries).first(report.curve.empty() ? report.entries.size() : 0)) {
    entry.default_us = time_of(*entry.task, entry.group, before, whole.default_us);
    entry.tuned_us = time_of(*entry.task, entry.group, after, whole.tuned_us);
    // Between two times of the same code there is only noise.
    const Selection& untuned = before.tasks[entry.group.front()].selection;
    if (to_string(entry.selection.trace) == to_string(untuned.trace) &&
        entry.kernel().key.structure == untuned.stand_in.value_or(*entry.task).key.structure) {
      entry.default_us = entry.tuned_us = std::min(entry.default_us, entry.tuned_us);
    }
  }
  if (report.memory) {
    measure_trade_offs(report.memory->plans, report.model, source.target, worker, duration);
    report.memory->is_measured = true;
  }
  report.whole = whole;
  report.limits = after.limits;
  report.emulated = worker.info().emulated;
}

}  // namespace whet
