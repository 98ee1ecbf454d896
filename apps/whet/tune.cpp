#include <csignal>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "output.h"
#include "selection.h"
#include "setting.h"
#include "whet/report/tasks.h"
#include "whet/report/units.h"
#include "whet/search/problem.h"
#include "whet/support/log.h"

namespace whet::cli {
namespace {

constexpr double seconds_between_lines = 2;

std::atomic<bool> interrupted = false;

/// The first signal ends the run after the current trial. A second one ends it at once.
void catch_interruptions() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

std::vector<TaskGroup> chosen_groups(const Model& model, const Options& options) {
  const std::vector<Task> named = select_tasks(model.tasks, options.tasks);
  std::vector<TaskGroup> groups = group_tasks(model.tasks, options.equality);
  std::erase_if(groups, [&](const TaskGroup& group) {
    return std::ranges::none_of(group, [&](size_t i) {
      return std::ranges::count(named, model.tasks[i].name, &Task::name) > 0;
    });
  });
  return shard_of(model.tasks, groups, options.shard.index, options.shard.count);
}

void print_result(const Progress& progress, const std::optional<Comparison>& whole,
                  const Options& options) {
  if (!options.json) {
    print(to_string(tuning_table(progress)));
    print(fmt::format("\n{} in {}, {} failed, {} wrong\n", format_count(progress.trials, "trial"),
                      format_duration(progress.seconds), progress.failed, progress.wrong));
    if (whole) {
      print(fmt::format("whole model: {} by default, {} tuned, {:.2f}x\n",
                        format_latency(whole->default_us), format_latency(whole->tuned_us),
                        whole->default_us / whole->tuned_us));
    }
    return;
  }
  Json tasks = Json::array();
  for (const auto& [task, count, trials, default_us, best_us] : progress.tasks) {
    tasks.push_back({{"name", task->name},
                     {"count", count},
                     {"trials", trials},
                     {"default_us", best_us > 0 ? Json(default_us) : Json()},
                     {"tuned_us", best_us > 0 ? Json(best_us) : Json()}});
  }
  print_json({{"trials", progress.trials},
              {"failed", progress.failed},
              {"wrong", progress.wrong},
              {"seconds", progress.seconds},
              {"default_us", whole ? Json(whole->default_us) : Json()},
              {"tuned_us", whole ? Json(whole->tuned_us) : Json()},
              {"tasks", tasks}});
}

}  // namespace

Status run_tune(const Options& options) {
  catch_interruptions();
  double next_line = seconds_between_lines;
  const TuneOptions tuning{.target = target_of(options),
                           .equality = options.equality,
                           .strategy = parse_strategy(options.strategy.value_or("learned")),
                           .seed = options.seed.value_or(0),
                           .trials = options.trials,
                           .time = options.time,
                           .interrupted = &interrupted,
                           .observe = [&](const Progress& progress) {
                             if (progress.seconds >= next_line) {
                               log::note("{}", progress_line(progress));
                               next_line = progress.seconds +
                                           std::max(seconds_between_lines, progress.seconds / 10);
                             }
                           }};
  const Model model(read_model(options.models.front(), options.sizes));
  const std::vector<TaskGroup> groups = chosen_groups(model, options);
  Worker worker = start_worker(options);
  require_runnable(tuning.target, worker.info());
  LogWriter log(options.logs.front());
  Database database(options.logs);

  log::note("tuning {} for {}", format_count(std::ssize(groups), "task"),
            tuning.target.model.empty() ? tuning.target.cpu : tuning.target.model);
  Progress progress = tune(model.tasks, groups, {worker, database, log}, tuning);
  std::optional<Comparison> whole;
  if (!interrupted) {
    whole = compare_with_default(model, {database, tuning.target, options.equality}, worker);
  }
  if (whole && whole->is_clearly_slower) {
    log::warning(
        "the whole model is slower with these records than without\n  tune again when the machine "
        "is quiet");
  }
  progress.seconds = Seconds(Clock::now() - tuning.start).count();
  print_result(progress, whole, options);
  return interrupted ? Status::Interrupted : Status::Done;
}

}  // namespace whet::cli
