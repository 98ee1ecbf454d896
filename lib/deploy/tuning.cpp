#include "whet/deploy/tuning.h"

#include <algorithm>
#include <set>

#include "whet/support/log.h"
#include "whet/support/text.h"

namespace whet {
namespace {

constexpr std::string_view more_time = "\n  tune again, or with a longer --time";

Target runnable_target(const MachineRequest& request, std::span<const Worker> workers) {
  Target target = target_of(request, workers);
  require_runnable(target, workers.front().info());
  return target;
}

std::vector<TaskGroup> chosen_groups(const Batch& batch, const TuningJob& job) {
  std::vector<Task> tasks;
  for (const Model& model : batch.models) {
    tasks.insert(tasks.end(), model.tasks.begin(), model.tasks.end());
  }
  const auto hash_of = [&](const Task& task) { return hashes_of(task.key).under(job.equality); };
  std::set<Hash> with_kernel;
  for (const Assignment& assignment : batch.assignments) {
    with_kernel.insert(hash_of(assignment.task));
  }
  // A name stands for its workload, whichever tasks have that.
  std::set<Hash> wanted;
  for (const Task& task : select_tasks(std::move(tasks), job.tasks)) {
    wanted.insert(hash_of(task));
    if (!job.tasks.empty() && !with_kernel.contains(hash_of(task))) {
      log::note("{} has no kernel to tune: its parts are written in place", task.name);
    }
  }
  std::vector<TaskGroup> groups = group_tasks(batch.assignments, job.equality);
  std::erase_if(groups, [&](const TaskGroup& group) {
    return !wanted.contains(hash_of(batch.assignments[group.front()].task));
  });
  return shard_of(batch.assignments, groups, job.shard);
}

template <typename Test>
std::vector<std::string> names_where(const Progress& progress, Test test) {
  std::vector<std::string> names;
  for (const TaskProgress& task : progress.tasks) {
    if (test(task)) {
      names.push_back(task.task->name);
    }
  }
  return names;
}

/// "a, b, c and 7 more".
std::string some_of(std::span<const std::string> names) {
  constexpr size_t most_named = 6;
  if (names.size() <= most_named) {
    return join(names, ", ");
  }
  return fmt::format("{} and {} more", join(names.first(most_named), ", "),
                     names.size() - most_named);
}

}  // namespace

std::vector<std::string> TuningResult::unmeasured() const {
  return names_where(progress, [](const TaskProgress& task) { return !task.is_measured(); });
}

std::vector<std::string> TuningResult::unconfirmed() const {
  return names_where(
      progress, [](const TaskProgress& task) { return task.is_measured() && !task.is_confirmed; });
}

Tuning::Tuning(const TuningJob& job)
    : equality_(job.equality),
      workers_(start_workers(job.machines)),
      target_(runnable_target(job.machines, workers_)),
      compiler_(target_),
      batch_(job.models, job.sizes, target_),
      groups_(chosen_groups(batch_, job)),
      log_(job.log),
      database_({&job.log, 1}) {}

TuningResult Tuning::run(TuneOptions options) {
  options.target = target_;
  options.equality = equality_;
  options.models_to_race = static_cast<int>(batch_.models.size());
  TuningResult result{
      tune(batch_.assignments, groups_, {compiler_, workers_, database_, log_}, options)};
  for (size_t model = 0; model < batch_.models.size(); ++model) {
    const std::optional<Comparison>& whole =
        result.wholes.emplace_back(compare(model, result.progress, options));
    result.progress.failed += whole ? whole->wrong : 0;
    result.progress.wrong += whole ? whole->wrong : 0;
  }
  if (options.time && !options.is_interrupted() && !result.progress.was_called_off) {
    warn_of_omissions(result);
  }
  result.progress.seconds = Seconds(Clock::now() - options.start).count();
  return result;
}

std::optional<Comparison> Tuning::compare(size_t model, const Progress& progress,
                                          const TuneOptions& options) {
  if (options.is_interrupted()) {
    return std::nullopt;
  }
  try {
    const Comparison whole =
        compare_with_default(batch_.models[model], {database_, target_, equality_},
                             workers_.front(), compiler_, options.deadline());
    if (whole.is_clearly_slower) {
      log::warning(
          "{}: the whole model is slower with these records than without\n  tune again when the "
          "machine is quiet",
          batch_.names[model]);
    }
    return whole;
  } catch (const OutOfTime&) {
    return estimate(model, progress);
  }
}

std::optional<Comparison> Tuning::estimate(size_t model, const Progress& progress) const {
  Comparison sum{.is_estimate = true};
  auto missing = std::ranges::count(batch_.owners, model);
  for (size_t i = 0; i < groups_.size(); ++i) {
    const TaskProgress& task = progress.tasks[i];
    for (const size_t place : groups_[i]) {
      if (batch_.owners[place] == model && task.is_measured()) {
        sum.default_us += task.default_us;
        sum.tuned_us += task.best_us;
        --missing;
      }
    }
  }
  return missing == 0 && sum.tuned_us > 0 ? std::optional(sum) : std::nullopt;
}

void Tuning::warn_of_omissions(const TuningResult& result) const {
  std::vector<std::string> omissions;
  if (const std::vector<std::string> tasks = result.unmeasured(); !tasks.empty()) {
    omissions.push_back("not measured: " + some_of(tasks));
  }
  if (const std::vector<std::string> tasks = result.unconfirmed(); !tasks.empty()) {
    omissions.push_back("not confirmed: " + some_of(tasks));
  }
  std::vector<std::string> models;
  for (size_t model = 0; model < batch_.names.size(); ++model) {
    if (const std::optional<Comparison>& whole = result.wholes[model];
        !whole || whole->is_estimate) {
      models.push_back(batch_.names[model]);
    }
  }
  if (!models.empty()) {
    omissions.push_back("not timed as a whole: " + some_of(models));
  }
  if (!omissions.empty()) {
    log::warning("the budget ran out\n  {}{}", join(omissions, "\n  "), more_time);
  }
}

}  // namespace whet
