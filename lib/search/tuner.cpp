// A run has three parts: every task's default, batches of candidates, and the verdicts.
#include "whet/search/tuner.h"

#include <algorithm>
#include <deque>

#include "task_tuner.h"
#include "whet/measure/machines.h"
#include "whet/support/error.h"
#include "whet/support/log.h"
#include "whet/support/text.h"

namespace whet {
namespace {

/// The share of the time that spares may take.
constexpr double most_for_spares = 0.1;
/// A spare with more would run for many seconds. That may be why it was replaced.
constexpr double most_spare_operations = 1e10;

class Tuner {
 public:
  Tuner(std::span<const Assignment> assignments, std::span<const TaskGroup> groups,
        const Laboratory& laboratory, const TuneOptions& options,
        std::span<const Assignment> spares)
      : options_(options),
        run_{.laboratory = laboratory,
             .options = options,
             .efforts = std::vector<Effort>(groups.size() + spares.size())},
        budget_(options, run_.progress, run_.efforts,
                bystanders_of(assignments, groups, options.equality), laboratory.workers.size()),
        order_(heaviest_first(assignments, groups)) {
    uint64_t model_bytes = 0;
    std::map<size_t, uint64_t> section_bytes;
    for (const Assignment& assignment : assignments) {
      const Task& task = assignment.task;
      const uint64_t bytes = task.is_first_class() ? constant_bytes(task) : 0;
      model_bytes += bytes;
      section_bytes[task.section] += bytes;
    }
    for (const TaskGroup& group : groups) {
      const Assignment& first = assignments[group.front()];
      // Between two runs of a task in a loop, only the rest of that loop runs.
      const uint64_t between =
          first.task.repeats.most() > 1 ? section_bytes[first.task.section] : model_bytes;
      run_.progress.tasks.push_back({&first.task, std::ssize(group)});
      tuners_.emplace_back(run_, tuners_.size(), first,
                           between - std::min<uint64_t>(between, constant_bytes(first.task)));
    }
    for (const Assignment& spare : spares) {
      run_.progress.tasks.push_back({&spare.task, /*count=*/0});
      tuners_.emplace_back(run_, tuners_.size(), spare, model_bytes);
    }
  }

  Progress run() {
    measure_defaults();
    try_candidates();
    give_verdicts();
    observe();
    return run_.progress;
  }

 private:
  void measure_defaults() {
    // So that runs which are each too short for all tasks still reach them all.
    std::vector<size_t> new_first = order_;
    std::ranges::stable_partition(new_first,
                                  [&](size_t task) { return !tuners_[task].has_record(); });
    // A record of a model's own task serves its stand-in too, so scarce trials go to those first.
    const auto is_own = [&](size_t task) {
      return run_.progress.tasks[task].task->alternative.empty();
    };
    const auto later = options_.trials ? std::ranges::stable_partition(new_first, is_own).begin()
                                       : new_first.end();
    const auto start = [&](size_t task) { measure_default(task, options_.deadline()); };
    std::for_each(new_first.begin(), later, start);
    measure_spares();
    std::for_each(later, new_first.end(), start);
  }

  void measure_spares() {
    const Deadline deadline = options_.deadline_of_share(most_for_spares);
    for (size_t task = order_.size(); task < tuners_.size(); ++task) {
      const bool is_feasible =
          run_.progress.tasks[task].task->operations() <= most_spare_operations;
      if (is_feasible && !tuners_[task].has_record() && !deadline.has_passed()) {
        measure_default(task, deadline);
        run_.efforts[task] = {};  // Nothing more is spent on it.
      }
    }
  }

  void measure_default(size_t task, const Deadline& deadline) {
    if (!is_stopped() && budget_.allows_default()) {
      try {
        finishes_by(deadline, [&](const Deadline& end) { tuners_[task].start(end); });
      } catch (const TooLarge& error) {
        log::warning("{} is too large for the board, and is not tuned: {}",
                     run_.progress.tasks[task].task->name, error.what());
      }
      observe();
    }
  }

  void try_candidates() {
    const auto may_go_on = [&] { return !is_stopped() && budget_.allows_trial(); };
    while (const std::optional<Grant> grant = is_stopped() ? std::nullopt : budget_.next_grant()) {
      const auto try_batch = [&](const Deadline& end) {
        tuners_[grant->task].try_batch(*grant, end, may_go_on);
      };
      if (!finishes_by(budget_.end_of_trials(), try_batch)) {
        run_.efforts[grant->task].can_go_on = false;  // A lighter task may still have time.
      }
      observe();
    }
  }

  void give_verdicts() {
    for (const size_t task : order_) {
      if (!is_stopped()) {
        finishes_by(options_.deadline(), [&](const Deadline& end) { tuners_[task].confirm(end); });
      }
    }
  }

  bool finishes_by(const Deadline& deadline,
                   const std::function<void(const Deadline&)>& work) const {
    for (Worker& worker : run_.laboratory.workers) {
      worker.set_deadline(deadline);
    }
    try {
      work(deadline);
      return true;
    } catch (const OutOfTime&) {
      return false;
    }
  }

  bool is_stopped() const { return run_.progress.was_called_off || options_.is_interrupted(); }

  void observe() {
    run_.progress.seconds = Seconds(Clock::now() - options_.start).count();
    run_.progress.share_spent = budget_.share_spent();
    if (options_.observe && !options_.observe(run_.progress)) {
      run_.progress.was_called_off = true;
    }
  }

  const TuneOptions& options_;
  Run run_;
  Budget budget_;
  std::vector<size_t> order_;  ///< The heaviest go first, in case the budget does not reach all.
  std::deque<TaskTuner> tuners_;
};

}  // namespace

Strategy parse_strategy(std::string_view name) {
  const std::vector<std::string> names{"random", "evolution", "learned"};
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw UserError("there is no strategy '{}'\n  choose one of: {}", name, join(names, ", "));
  }
  return static_cast<Strategy>(found - names.begin());
}

void Laboratory::keep(const WorkloadKey& workload, Record record) const {
  log.append(workload, record);
  database.add(workload);
  database.add(std::move(record));
}

Progress tune(std::span<const Assignment> assignments, std::span<const TaskGroup> groups,
              const Laboratory& laboratory, const TuneOptions& options,
              std::span<const Assignment> spares) {
  for (const Worker& worker : laboratory.workers) {
    require_runnable(options.target, worker.info());
    if (worker.info().emulated != laboratory.workers.front().info().emulated) {
      throw UserError("only some of the runners are emulated\n  tune with each kind by itself");
    }
  }
  Progress progress = Tuner(assignments, groups, laboratory, options, spares).run();
  for (Worker& worker : laboratory.workers) {
    worker.set_deadline({});
  }
  return progress;
}

}  // namespace whet
