// Shares the budget among tasks.
#include "whet/search/tuner.h"

#include <algorithm>
#include <limits>
#include <list>
#include <map>

#include <tbb/info.h>

#include "task_tuner.h"
#include "whet/search/problem.h"
#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {
namespace {

/// The last part of the budget goes to coordinate descent.
constexpr double polishing_from = 0.8;
/// What the caller needs to time the whole model, beside compiling it.
constexpr Seconds final_timing{0.4};
constexpr double final_runs = 10;

/// The places of the groups, by their operations.
auto heaviest_first(std::span<const Task> tasks, std::span<const TaskGroup> groups) {
  std::multimap<double, size_t, std::greater<>> by_weight;
  for (size_t i = 0; i < groups.size(); ++i) {
    by_weight.emplace(
        tasks[groups[i].front()].workload.operations() * static_cast<double>(groups[i].size()), i);
  }
  return by_weight;
}

class Tuner {
 public:
  Tuner(std::span<const Task> tasks, std::span<const TaskGroup> groups,
        const Laboratory& laboratory, const TuneOptions& options)
      : options_(options),
        run_{laboratory, options, std::make_shared<const Target>(options.target), {}, [this] {
               return is_over();
             }} {
    uint64_t model_bytes = 0;
    for (const Task& task : tasks) {
      model_bytes += constant_bytes(task);
    }
    for (const TaskGroup& group : groups) {
      run_.progress.tasks.push_back({&tasks[group.front()], std::ssize(group)});
    }
    // The heaviest go first, in case the budget does not reach all.
    for (const auto& [weight, place] : heaviest_first(tasks, groups)) {
      tuners_.emplace_back(run_, place, model_bytes - constant_bytes(tasks[groups[place].front()]));
    }
  }

  Progress run() {
    for (TaskTuner& tuner : tuners_) {
      if (!is_over()) {
        tuner.start();
        observe();
      }
    }
    while (TaskTuner* tuner = is_over() ? nullptr : most_promising()) {
      tuner->try_batch(batch_size(), share_spent() >= polishing_from);
      observe();
    }
    for (TaskTuner& tuner : tuners_) {
      if (!is_interrupted()) {
        tuner.confirm();
      }
    }
    observe();
    return run_.progress;
  }

 private:
  Seconds elapsed() const { return Clock::now() - options_.start; }
  bool is_interrupted() const { return options_.interrupted != nullptr && *options_.interrupted; }
  bool is_over() const { return is_interrupted() || share_spent() >= 1; }

  /// What the verdicts and the caller will need after the last trial.
  Seconds reserve() const {
    Seconds total = final_timing;
    for (const TaskTuner& tuner : tuners_) {
      total += tuner.is_started() ? tuner.confirm_time() : Seconds(0);
      // Repeats of a task share their code, unless their zero points are folded into it.
      total += (1 + static_cast<double>(tuner.progress().count)) / 2 * tuner.compile_time();
      total += Seconds(1e-6 * final_runs * static_cast<double>(tuner.progress().count) *
                       tuner.progress().default_us);
    }
    return total;
  }

  double share_spent() const {
    double share = 0;
    if (options_.trials) {
      share = *options_.trials == 0 ? 1
                                    : static_cast<double>(run_.progress.trials) /
                                          static_cast<double>(*options_.trials);
    }
    return options_.time ? std::max(share, (elapsed() + reserve()) / *options_.time) : share;
  }

  size_t batch_size() const {
    const int64_t size = std::max<int64_t>(
        {12, 2 * tbb::info::default_concurrency(), 4 * std::ssize(run_.laboratory.workers)});
    return std::min(size,
                    options_.trials.value_or(run_.progress.trials + size) - run_.progress.trials);
  }

  TaskTuner* most_promising() {
    const bool is_limited = options_.time || options_.trials;
    double peak = std::numeric_limits<double>::min();
    for (const TaskTuner& tuner : tuners_) {
      peak = std::max(peak, tuner.default_rate());
    }
    TaskTuner* best = nullptr;
    for (TaskTuner& tuner : tuners_) {
      const bool is_open = !tuner.is_exhausted() && (is_limited || !tuner.has_converged());
      best =
          is_open && (best == nullptr || tuner.promise(peak) > best->promise(peak)) ? &tuner : best;
    }
    return best;
  }

  void observe() {
    run_.progress.seconds = elapsed().count();
    if (options_.observe) {
      options_.observe(run_.progress);
    }
  }

  const TuneOptions& options_;
  Run run_;
  std::list<TaskTuner> tuners_;
};

}  // namespace

std::vector<TaskGroup> group_tasks(std::span<const Task> tasks, Equality equality) {
  std::vector<TaskGroup> groups;
  std::map<Hash, size_t> places;
  for (size_t i = 0; i < tasks.size(); ++i) {
    const size_t place =
        places.emplace(hashes_of(tasks[i].key).under(equality), groups.size()).first->second;
    groups.resize(places.size());
    groups[place].push_back(i);
  }
  return groups;
}

std::vector<TaskGroup> shard_of(std::span<const Task> tasks, std::span<const TaskGroup> groups,
                                int index, int count) {
  std::vector<double> loads(std::min<size_t>(count, groups.size()));
  std::vector<TaskGroup> own;
  for (const auto& [weight, place] : heaviest_first(tasks, groups)) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += weight;
    if (lightest - loads.begin() == index) {
      own.push_back(groups[place]);
    }
  }
  std::ranges::sort(own);
  return own;
}

Strategy parse_strategy(std::string_view name) {
  const std::vector<std::string> names{"random", "evolution", "learned"};
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw UserError("there is no strategy '{}'\n  choose one of: {}", name, join(names, ", "));
  }
  return static_cast<Strategy>(found - names.begin());
}

Progress tune(std::span<const Task> tasks, std::span<const TaskGroup> groups,
              const Laboratory& laboratory, const TuneOptions& options) {
  for (const Worker& worker : laboratory.workers) {
    require_runnable(options.target, worker.info());
    if (worker.info().emulated != laboratory.workers.front().info().emulated) {
      throw UserError("only some of the runners are emulated\n  tune with each kind by itself");
    }
  }
  return Tuner(tasks, groups, laboratory, options).run();
}

}  // namespace whet
