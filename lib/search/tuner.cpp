// A run has three parts: every task's default, batches of candidates, and the verdicts.
#include "whet/search/tuner.h"

#include <algorithm>
#include <deque>

#include "task_tuner.h"
#include "whet/measure/machines.h"
#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {
namespace {

class Tuner {
 public:
  Tuner(std::span<const Assignment> assignments, std::span<const TaskGroup> groups,
        const Laboratory& laboratory, const TuneOptions& options)
      : options_(options),
        run_{.laboratory = laboratory,
             .options = options,
             .efforts = std::vector<Effort>(groups.size())},
        budget_(options, run_.progress, run_.efforts,
                bystanders_of(assignments, groups, options.equality), laboratory.workers.size()),
        order_(heaviest_first(assignments, groups)) {
    uint64_t model_bytes = 0;
    for (const Assignment& assignment : assignments) {
      model_bytes += constant_bytes(assignment.task);
    }
    for (const TaskGroup& group : groups) {
      const Assignment& first = assignments[group.front()];
      run_.progress.tasks.push_back({&first.task, std::ssize(group)});
      tuners_.emplace_back(run_, tuners_.size(), first, model_bytes - constant_bytes(first.task));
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
    for (const size_t task : new_first) {
      if (!is_stopped() && budget_.allows_default()) {
        finishes_by(options_.deadline(), [&](const Deadline& end) { tuners_[task].start(end); });
        observe();
      }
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

Progress tune(std::span<const Assignment> assignments, std::span<const TaskGroup> groups,
              const Laboratory& laboratory, const TuneOptions& options) {
  for (const Worker& worker : laboratory.workers) {
    require_runnable(options.target, worker.info());
    if (worker.info().emulated != laboratory.workers.front().info().emulated) {
      throw UserError("only some of the runners are emulated\n  tune with each kind by itself");
    }
  }
  Progress progress = Tuner(assignments, groups, laboratory, options).run();
  for (Worker& worker : laboratory.workers) {
    worker.set_deadline({});
  }
  return progress;
}

}  // namespace whet
