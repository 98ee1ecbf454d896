// Tuning a model's tasks within a budget.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "whet/database/database.h"
#include "whet/database/writer.h"
#include "whet/measure/worker.h"
#include "whet/search/compiler.h"
#include "whet/search/groups.h"

namespace whet {

enum class Strategy : uint8_t {
  Random,     ///< Independent samples.
  Evolution,  ///< Mutations of the best so far, then coordinate descent.
  Learned,    ///< The same, but only those are compiled that a cost model expects well of.
};

/// Throws UserError.
Strategy parse_strategy(std::string_view name);

struct TaskProgress {
  const Task* task = nullptr;
  int64_t count = 1;  ///< How often the model has it.
  int64_t trials = 0;
  double default_us = 0;  ///< 0 until it has been measured.
  double best_us = 0;
  bool is_confirmed = false;

  /// How often a call of the model runs it.
  double runs() const { return static_cast<double>(count) * task->typical_repeats(); }
  bool is_spare() const { return count == 0; }
  bool is_measured() const { return best_us > 0; }
};

struct Progress {
  std::vector<TaskProgress> tasks;
  int64_t trials = 0;
  int64_t failed = 0;  ///< The wrong ones included.
  int64_t wrong = 0;
  double seconds = 0;
  /// Of the budget for trials, from 0 to 1. Nothing if there is no limit.
  std::optional<double> share_spent;
  bool was_called_off = false;  ///< By the observer.
};

struct TuneOptions {
  Target target;
  Equality equality = Equality::Structure;
  Strategy strategy = Strategy::Learned;
  uint64_t seed = 0;

  /// With neither limit, tuning ends when it converges.
  std::optional<int64_t> trials;
  std::optional<Seconds> time;
  Clock::time_point start = Clock::now();  ///< What `time` counts from.
  /// How many whole models the caller will race against their defaults, within `time` too.
  int models_to_race = 0;
  /// Ends the run at the next trial, with no verdicts. A signal handler may set it.
  const std::atomic<bool>* interrupted = nullptr;

  /// Called after each batch of trials. Returning false ends the run, with no verdicts.
  std::function<bool(const Progress&)> observe;

  Deadline deadline() const { return time ? Deadline(start, *time) : Deadline(); }
  /// When that share of `time` has passed from now.
  Deadline deadline_of_share(double share) const {
    return time ? Deadline(Clock::now(), std::min(share * *time, deadline().left())) : Deadline();
  }
  bool is_interrupted() const { return interrupted != nullptr && *interrupted; }
};

/// Where candidates are made, where they run, and where they are remembered.
struct Laboratory {
  Compiler& compiler;
  std::span<Worker> workers;  ///< Machines of one kind, which share each batch of trials.
  Database& database;         ///< What the log held before; trials are added to it too.
  LogWriter& log;

  /// Adds a record to both.
  void keep(const WorkloadKey& workload, Record record) const;
};

/// The fastest of those that clearly beat the first; or else the first.
size_t clear_winner(std::span<const Standing> standings);

/// Tunes the first of each group; `assignments` are all those of the models. Every trial is logged
/// at once. At the end, each task's finalists are raced against its default, and the winner is
/// logged as confirmed. What is under way when the time is up is given up.
///
/// The models do not run the `spares`, of which only the default is measured.
Progress tune(std::span<const Assignment> assignments, std::span<const TaskGroup> groups,
              const Laboratory& laboratory, const TuneOptions& options,
              std::span<const Assignment> spares = {});

}  // namespace whet
