#include "whet/deploy/tuning.h"

#include <algorithm>

#include "whet/database/merge.h"
#include "whet/deploy/choices.h"
#include "whet/deploy/runs.h"
#include "whet/support/log.h"
#include "whet/support/text.h"

namespace whet {
namespace {

/// Of the time, the most that goes to the races of alternatives.
constexpr double most_for_alternatives = 0.3;

constexpr std::string_view more_time = "\n  tune again, or with a longer --time";

Target runnable_target(const MachineRequest& request, std::span<const Worker> workers) {
  Target target = target_of(request, workers);
  require_runnable(target, workers.front().info());
  return target;
}

template <typename Test>
std::vector<std::string> names_where(const Progress& progress, Test test) {
  std::vector<std::string> names;
  for (const TaskProgress& task : progress.tasks) {
    if (!task.is_spare() && test(task)) {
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
    : choice_(job.choice),
      top_(job.top),
      ceilings_(job.ceilings),
      log_path_(job.log),
      workers_(start_workers(job.machines)),
      target_(runnable_target(job.machines, workers_)),
      compiler_(target_),
      batch_(job.models, job.sizes),
      log_(job.log),
      database_({&job.log, 1}),
      agenda_(agenda_by_the_log()) {
  for (const std::string& name : agenda_.in_place) {
    log::note("{} has no kernel to tune: its parts are written in place", name);
  }
}

Agenda Tuning::agenda_by_the_log() const {
  std::vector<Variant> variants;
  variants.reserve(batch_.models.size());
  for (const Model& model : batch_.models) {
    variants.push_back(variant_of(model, source()));
  }
  return {batch_, variants, target_, choice_};
}

void Tuning::choose_alternatives(const Laboratory& laboratory, const TuneOptions& options) {
  // Runs that share the tasks must agree on what those are, and an emulator's times say nothing,
  // unless they are counts of instructions.
  const bool times_mean_nothing = is_emulated() && !workers_.front().info().is_board();
  if (!choice_.is_everything() || times_mean_nothing || options.trials == 0) {
    return;
  }
  const Deadline deadline = options.deadline_of_share(most_for_alternatives);
  std::vector<Variant> variants;
  for (const Model& model : batch_.models) {
    const auto arbiter = [&](const Alternative& alternative) {
      try {
        if (!options.is_interrupted()) {
          race_alternative(alternative, model, laboratory, options, deadline);
        }
      } catch (const OutOfTime&) {
        log::detail("there is no time to try '{}'", alternative.kind);
      } catch (const TooLarge&) {
        log::detail("the board has no room to try '{}'", alternative.kind);
      }
      return is_chosen(alternative, source());
    };
    variants.push_back(vary(model, wishes_for(target_), arbiter));
    // A limit on memory may need others, and it is their kernels that will ship.
    try {
      if (ceilings_.exist()) {
        variants.back() = *build_model(model, source(), deadline).variant;
      }
    } catch (const DoesNotFit&) {
      log::detail("no plan fits the limits before the search");
    } catch (const OutOfTime&) {
      log::detail("there is no time to see which plan fits the limits");
    }
  }
  agenda_ = {batch_, variants, target_, choice_};
}

void Tuning::prune_log() const {
  Pruning pruning{
      .top = top_.value(), .equality = choice_.equality, .scope = {{.target = target_}}};
  const auto add = [&](const Assignment& assignment) {
    pruning.scope->workloads.insert(hashes_of(assignment.task.key).under(choice_.equality));
  };
  for (const TaskGroup& group : agenda_.groups) {
    add(agenda_.assignments[group.front()]);
  }
  std::ranges::for_each(agenda_.spares, add);
  merge_logs({&log_path_, 1}, log_path_, pruning);
}

TuningResult Tuning::run(TuneOptions options) {
  options.target = target_;
  options.equality = choice_.equality;
  options.models_to_race = static_cast<int>(batch_.models.size());
  const Laboratory laboratory{compiler_, workers_, database_, log_};
  choose_alternatives(laboratory, options);
  TuningResult result{
      tune(agenda_.assignments, agenda_.groups, laboratory, options, agenda_.spares)};
  for (size_t model = 0; model < batch_.models.size(); ++model) {
    const std::optional<Comparison>& whole =
        result.wholes.emplace_back(compare(model, result.progress, options));
    result.progress.failed += whole ? whole->wrong : 0;
    result.progress.wrong += whole ? whole->wrong : 0;
  }
  if (options.time && !options.is_interrupted() && !result.progress.was_called_off) {
    warn_of_omissions(result);
  }
  // An interrupted run has no verdicts, and its trials are what the next one goes on from.
  if (top_ && !options.is_interrupted()) {
    prune_log();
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
    const Comparison whole = compare_with_default(batch_.models[model], source(), workers_.front(),
                                                  compiler_, options.deadline());
    if (whole.is_clearly_slower) {
      log::warning(
          "{}: the whole model is slower with these records than without\n  tune again when the "
          "machine is quiet",
          batch_.names[model]);
    }
    return whole;
  } catch (const OutOfTime&) {
    return estimate(model, progress);
  } catch (const TooLarge& error) {
    log::note("{} is too large to run on the board as a whole: {}", batch_.names[model],
              error.what());
    return estimate(model, progress);
  }
}

std::optional<Comparison> Tuning::estimate(size_t model, const Progress& progress) const {
  Comparison sum{.is_estimate = true};
  const Shape run = middle_run(batch_.models[model]);
  auto missing = std::ranges::count(agenda_.owners, model);
  for (size_t i = 0; i < agenda_.groups.size(); ++i) {
    const TaskProgress& task = progress.tasks[i];
    for (const size_t place : agenda_.groups[i]) {
      if (agenda_.owners[place] == model && task.is_measured()) {
        const double scale = agenda_.assignments[place].task.share_of_typical(run);
        sum.default_us += scale * task.default_us;
        sum.tuned_us += scale * task.best_us;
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
