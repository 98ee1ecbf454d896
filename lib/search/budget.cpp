#include "budget.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <tbb/info.h>

#include "verdict.h"

namespace whet {
namespace {

/// The last part of the budget goes to coordinate descent.
constexpr double polishing_from = 0.8;

// A batch keeps all cores compiling and all workers running.
constexpr int64_t smallest_full_batch = 12;
/// Most of what a task ever gains comes of its first few candidates, so all get those first.
constexpr int64_t first_batch = 3;
constexpr int64_t candidates_per_core = 2;
constexpr int64_t candidates_per_worker = 4;
/// Each candidate of a batch holds its own packing of the weights.
constexpr int64_t most_bytes_in_batch = int64_t{512} << 20;
/// Candidates are all made before any is tried, so a batch must fit well within the time left.
constexpr double most_of_time_left = 0.5;

// What it takes to race a whole model against its default.
constexpr Seconds whole_race{0.4};
constexpr double whole_runs = 12;
constexpr double whole_plans = 2;
/// Of weights, on their way into the worker's memory and its copies there.
constexpr double bytes_sent_per_second = 250e6;
/// These are estimates, and a race that does not end in time is worth nothing.
constexpr double safety_factor = 1.3;
/// The most of the time that is kept back for the race.
constexpr double most_for_whole_models = 0.6;
/// On a busy machine the estimates can be out by this factor. So much is kept back where that is
/// only a small share of the time, whose last trials would hardly gain anything.
constexpr double generous_factor = 2.5;
constexpr double cheap_share = 0.08;
// For kernels that no trial has timed. Both are on the slow side.
constexpr Seconds usual_compile_time{0.15};
constexpr double bytes_packed_per_second = 200e6;

/// A trial is given up only when it has eaten this much into what was kept back, since that costs
/// the worker's process.
constexpr double grace_of_trials = 0.25;

/// The most operations in a microsecond of any task's default; 0 until one has been measured.
double peak_rate(const Progress& progress) {
  double peak = 0;
  for (const TaskProgress& task : progress.tasks) {
    if (task.is_measured()) {
      peak = std::max(peak, task.task->operations() / task.default_us);
    }
  }
  return peak;
}

/// The least time that any task's best takes for an instruction that multiplies; 0 if none does.
double roof_us_per_product(const Progress& progress, std::span<const Effort> efforts) {
  double most = 0;
  for (size_t i = 0; i < efforts.size(); ++i) {
    if (progress.tasks[i].is_measured()) {
      most = std::max(most, efforts[i].products / progress.tasks[i].best_us);
    }
  }
  return most > 0 ? 1 / most : 0;
}

/// What the model may yet gain here, for what it costs. Only the order of these means anything, and
/// the weights in it were found by trial.
double promise_of(const TaskProgress& task, const Effort& effort, double floor_us) {
  constexpr double least_headroom = 0.03;
  constexpr double most_headroom = 0.5;
  // Until its forks are tried, a task may have a better algorithm, whatever its rate.
  constexpr double untried_headroom = 2;
  constexpr double initial_staleness = 16;
  constexpr double staleness_per_attempt = 0.25;
  const double headroom =
      effort.attempts == 0
          ? untried_headroom
          : least_headroom + std::clamp(1 - (floor_us / task.best_us), 0.0, most_headroom);
  const double staleness = initial_staleness + static_cast<double>(effort.attempts_since_gain) +
                           (staleness_per_attempt * static_cast<double>(effort.attempts));
  return task.runs() * task.task->importance * task.best_us * headroom /
         (staleness * std::sqrt(effort.per_attempt().count()));
}

}  // namespace

Bystanders bystanders_of(std::span<const Assignment> assignments, std::span<const TaskGroup> groups,
                         Equality equality) {
  Bystanders bystanders;
  for (const TaskGroup& group : group_tasks(assignments, equality)) {
    if (std::ranges::find(groups, group) == groups.end()) {
      const Task& task = assignments[group.front()].task;
      ++bystanders.workloads;
      bystanders.constant_bytes += std::ssize(group) * constant_bytes(task);
      bystanders.operations += static_cast<double>(group.size()) * task.operations();
    }
  }
  return bystanders;
}

Budget::Budget(const TuneOptions& options, const Progress& progress,
               std::span<const Effort> efforts, const Bystanders& bystanders, size_t workers)
    : options_(options),
      progress_(progress),
      efforts_(efforts),
      bystanders_(bystanders),
      workers_(workers) {}

bool Budget::has_trials_left() const {
  return !options_.trials || progress_.trials < *options_.trials;
}

bool Budget::allows_default() const {
  return has_trials_left() && !options_.deadline().earlier_by(for_verdicts()).has_passed();
}

Seconds Budget::for_verdicts() const {
  Seconds total{};
  for (size_t i = 0; i < efforts_.size(); ++i) {
    if (const TaskProgress& task = progress_.tasks[i]; task.is_measured() && !task.is_spare()) {
      const Effort& effort = efforts_[i];
      // Most attempts end before they are compiled, which a rival is once more.
      const Seconds per_rival = std::max(effort.per_attempt(), effort.to_lower + effort.to_compile);
      total += race_time(task.default_us, effort.rivals) + (per_rival * effort.rivals);
    }
  }
  return total;
}

Seconds Budget::for_bystanders() const {
  const auto bytes = static_cast<double>(bystanders_.constant_bytes);
  const Seconds for_weights((bytes / bytes_packed_per_second) + (bytes / bytes_sent_per_second));
  const double rate = peak_rate(progress_);
  const Microseconds one_run(rate > 0 ? bystanders_.operations / rate : 0);
  return (bystanders_.workloads * usual_compile_time) + (whole_plans * for_weights) +
         (whole_runs * one_run);
}

Seconds Budget::for_whole_models() const {
  Seconds work = for_bystanders();
  for (size_t i = 0; i < efforts_.size(); ++i) {
    const TaskProgress& task = progress_.tasks[i];
    const Seconds to_send(static_cast<double>(constant_bytes(*task.task)) / bytes_sent_per_second);
    work += task.count * ((whole_plans * (efforts_[i].to_lower + to_send)) +
                          (whole_runs * Microseconds(task.default_us)));
    // Repeats of a task share their code, unless their zero points are folded into it.
    work += (1 + task.count) * efforts_[i].to_compile / 2;
  }
  return (options_.models_to_race * whole_race) + (safety_factor * work);
}

Seconds Budget::reserve() const {
  if (options_.models_to_race == 0 || !options_.time) {
    return for_verdicts();
  }
  const Seconds most = most_for_whole_models * *options_.time;
  const Seconds whole = for_whole_models();
  // Where the race would take too long, the sums of the tasks stand in for it, if there are any.
  const bool is_given_up = whole > most && bystanders_.workloads == 0;
  const Seconds needed = for_verdicts() + (is_given_up ? Seconds::zero() : std::min(whole, most));
  return std::max(needed, std::min(generous_factor * needed, cheap_share * *options_.time));
}

Deadline Budget::end_of_trials() const {
  return options_.deadline().earlier_by((1 - grace_of_trials) * reserve());
}

std::optional<double> Budget::share_spent() const {
  const auto share = [](double spent, double allowed) {
    return spent >= allowed ? 1 : spent / allowed;
  };
  std::optional<double> largest;
  if (options_.trials) {
    largest = share(static_cast<double>(progress_.trials), static_cast<double>(*options_.trials));
  }
  if (options_.time) {
    const Seconds elapsed = Clock::now() - options_.start;
    largest =
        std::max(largest.value_or(0), share(elapsed.count(), (*options_.time - reserve()).count()));
  }
  return largest;
}

bool Budget::is_open(size_t task) const {
  const Effort& effort = efforts_[task];
  const bool has_converged = effort.attempts_since_gain >= attempts_to_converge &&
                             (effort.is_polished || options_.strategy == Strategy::Random);
  return effort.can_go_on && (options_.time || options_.trials || !has_converged);
}

size_t Budget::batch_size(size_t task) const {
  int64_t size =
      std::max({smallest_full_batch, candidates_per_core * tbb::info::default_concurrency(),
                candidates_per_worker * static_cast<int64_t>(workers_)});
  if (efforts_[task].attempts == 0) {
    size = std::max(first_batch, static_cast<int64_t>(workers_));
  }
  size = std::min(size, most_bytes_in_batch / (1 + constant_bytes(*progress_.tasks[task].task)));
  if (options_.trials) {
    size = std::min(size, *options_.trials - progress_.trials);
  }
  if (options_.time) {
    const Seconds left = options_.deadline().earlier_by(reserve()).left();
    const double fitting = most_of_time_left * left / efforts_[task].per_attempt();
    size = static_cast<int64_t>(std::min(static_cast<double>(size), fitting));
  }
  return std::max<int64_t>(size, 1);
}

std::optional<Grant> Budget::next_grant() const {
  if (!allows_trial()) {
    return std::nullopt;
  }
  const double rate = std::max(peak_rate(progress_), std::numeric_limits<double>::min());
  const double us_per_product = roof_us_per_product(progress_, efforts_);
  const Seconds left = end_of_trials().left();
  std::optional<size_t> best;
  double best_promise = 0;
  for (size_t i = 0; i < efforts_.size(); ++i) {
    if (!is_open(i) || efforts_[i].per_attempt() > left) {
      continue;
    }
    const TaskProgress& task = progress_.tasks[i];
    const double products = efforts_[i].products;
    const double floor_us =
        products > 0 ? products * us_per_product : task.task->operations() / rate;
    const double promise = promise_of(task, efforts_[i], floor_us);
    if (!best || promise > best_promise) {
      best = i;
      best_promise = promise;
    }
  }
  if (!best) {
    return std::nullopt;
  }
  return Grant{*best, batch_size(*best), share_spent().value_or(0) >= polishing_from};
}

}  // namespace whet
