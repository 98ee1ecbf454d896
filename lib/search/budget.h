// How trials and time are shared among tasks, and what is kept back for the end.
#pragma once

#include <optional>
#include <span>

#include "whet/search/tuner.h"

namespace whet {

/// A task that has gained nothing in so many attempts is done, once its best is polished.
inline constexpr int64_t attempts_to_converge = 64;

/// What has been spent on a task, and how its search stands.
struct Effort {
  bool can_go_on = false;  ///< Its default has been measured, and its space is not exhausted.
  bool is_polished = false;
  int64_t attempts = 0;  ///< Trials, and candidates that were dropped before one.
  int64_t attempts_since_gain = 0;
  size_t rivals = 0;    ///< Traces that seem to beat the default.
  double products = 0;  ///< Instructions that multiply, in a run of the best. 0 if not known.

  Seconds on_default{};   ///< To make its program, and for its trial.
  Seconds on_attempts{};  ///< On all the others.
  Seconds to_lower{};     ///< For one kernel.
  Seconds to_compile{};   ///< For the default's kernel or the best's, whichever is larger.

  Seconds per_attempt() const { return (on_default + on_attempts) / (1 + attempts); }
};

/// The next candidates to try.
struct Grant {
  size_t task = 0;  ///< Its place in the Progress.
  size_t candidates = 0;
  bool is_for_polishing = false;
};

/// The tasks of the models that a run does not tune, as when it is one shard of many. The race of
/// whole models has to build and run them all the same.
struct Bystanders {
  int64_t workloads = 0;
  int64_t constant_bytes = 0;
  double operations = 0;
};

/// `groups` are those that are tuned.
Bystanders bystanders_of(std::span<const Assignment> assignments, std::span<const TaskGroup> groups,
                         Equality equality);

/// Reads the progress and the efforts, one for each task, as they change.
class Budget {
 public:
  Budget(const TuneOptions& options, const Progress& progress, std::span<const Effort> efforts,
         const Bystanders& bystanders, size_t workers);

  /// A default comes before all else, since without one a task has no record.
  bool allows_default() const;
  bool allows_trial() const { return share_spent().value_or(0) < 1; }
  /// Nothing if the search is over.
  std::optional<Grant> next_grant() const;
  /// When a trial that is still under way is given up.
  Deadline end_of_trials() const;

  /// As Progress has it.
  std::optional<double> share_spent() const;

 private:
  bool has_trials_left() const;
  Seconds for_verdicts() const;
  Seconds for_bystanders() const;
  Seconds for_whole_models() const;
  Seconds reserve() const;
  bool is_open(size_t task) const;
  size_t batch_size(size_t task) const;

  const TuneOptions& options_;
  const Progress& progress_;
  std::span<const Effort> efforts_;
  Bystanders bystanders_;
  size_t workers_;
};

}  // namespace whet
