#include <csignal>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "progress_display.h"
#include "results.h"
#include "whet/deploy/tuning.h"
#include "whet/report/records.h"
#include "whet/report/tasks.h"
#include "whet/report/units.h"
#include "whet/support/log.h"
#include "whet/support/text.h"

namespace whet::cli {
namespace {

std::atomic<bool> interrupted = false;

/// The first signal ends the run after the current trial. A second one ends it at once.
void catch_interruptions() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

TuningResult run_in_view(Tuning& tuning, TuneOptions options) {
  ProgressDisplay display;
  options.observe = [&](const Progress& progress) {
    display.show(progress);
    return true;
  };
  return tuning.run(std::move(options));
}

Summary summary_of(const TuningResult& result, const Batch& batch) {
  const Progress& progress = result.progress;
  Summary summary{
      tuning_table(progress),
      {fmt::format("{} in {}, {} failed, {} wrong", format_count(progress.trials, "trial"),
                   format_duration(progress.seconds), progress.failed, progress.wrong)}};
  for (size_t i = 0; i < result.wholes.size(); ++i) {
    if (const std::optional<Comparison>& whole = result.wholes[i]) {
      summary.lines.push_back(fmt::format("{}: {} by default, {} tuned, {}{}",
                                          batch.names.size() > 1 ? batch.names[i] : "whole model",
                                          format_latency(whole->default_us),
                                          format_latency(whole->tuned_us),
                                          format_speed_up(whole->default_us / whole->tuned_us),
                                          whole->is_estimate ? " (the sums of its tasks)" : ""));
    }
  }
  return summary;
}

Json json_of(const TuningResult& result, const Batch& batch) {
  const Progress& progress = result.progress;
  Json tasks = Json::array();
  for (const TaskProgress& task : progress.tasks) {
    tasks.push_back({{"name", task.task->name},
                     {"count", task.count},
                     {"trials", task.trials},
                     {"default_us", task.is_measured() ? Json(task.default_us) : Json()},
                     {"tuned_us", task.is_measured() ? Json(task.best_us) : Json()}});
  }
  Json models = Json::array();
  Comparison sum;
  for (size_t i = 0; i < result.wholes.size(); ++i) {
    if (const std::optional<Comparison>& whole = result.wholes[i]) {
      models.push_back({{"name", batch.names[i]},
                        {"default_us", whole->default_us},
                        {"tuned_us", whole->tuned_us},
                        {"estimated", whole->is_estimate}});
      sum.default_us += whole->default_us;
      sum.tuned_us += whole->tuned_us;
      sum.is_estimate |= whole->is_estimate;
    }
  }
  const bool is_complete = models.size() == batch.models.size();
  Json object{{"trials", progress.trials},
              {"failed", progress.failed},
              {"wrong", progress.wrong},
              {"seconds", progress.seconds},
              {"default_us", is_complete ? Json(sum.default_us) : Json()},
              {"tuned_us", is_complete ? Json(sum.tuned_us) : Json()},
              {"estimated", is_complete && sum.is_estimate},
              {"unmeasured", result.unmeasured()},
              {"unconfirmed", result.unconfirmed()},
              {"tasks", tasks}};
  if (batch.models.size() > 1) {
    object["models"] = models;
  }
  return object;
}

}  // namespace

Status run_tune(const Options& options) {
  catch_interruptions();
  const TuneOptions search{.strategy = parse_strategy(options.strategy.value_or("learned")),
                           .seed = options.seed.value_or(0),
                           .trials = options.trials,
                           .time = options.time,
                           .start = Clock::now(),
                           .interrupted = &interrupted};
  Tuning tuning({options.models,
                 options.sizes,
                 options.logs.front(),
                 machines_of(options),
                 {options.equality, options.tasks, options.shard},
                 options.top,
                 options.ceilings});
  Results results(options);

  const std::string machine = name_of(tuning.target(), tuning.is_emulated());
  log::note("tuning {} for {}", format_count(static_cast<int64_t>(tuning.task_count()), "task"),
            machine);
  const TuningResult result = run_in_view(tuning, search);
  const Batch& batch = tuning.batch();
  results.give(fmt::format("whet tune: {} on {}", join(batch.names, ", "), machine),
               summary_of(result, batch), json_of(result, batch));
  return interrupted ? Status::Interrupted : Status::Done;
}

}  // namespace whet::cli
