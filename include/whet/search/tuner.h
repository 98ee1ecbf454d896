// Tuning a model's tasks within a budget.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "whet/database/database.h"
#include "whet/database/writer.h"
#include "whet/graph/tasks.h"
#include "whet/measure/worker.h"

namespace whet {

using Clock = std::chrono::steady_clock;

/// Tasks that are equal, and so are tuned as one: by their places in the model.
using TaskGroup = std::vector<size_t>;

/// In order of first use.
std::vector<TaskGroup> group_tasks(std::span<const Task> tasks, Equality equality);

/// Shard `index` of `count`. The shards are disjoint, about equal in work, and the same everywhere.
std::vector<TaskGroup> shard_of(std::span<const Task> tasks, std::span<const TaskGroup> groups,
                                int index, int count);

enum class Strategy : uint8_t {
  Random,     ///< Independent samples.
  Evolution,  ///< Mutations of the best so far, then coordinate descent.
  Learned,    ///< The same, with a cost model that picks among the mutations.
};

/// Throws UserError.
Strategy parse_strategy(std::string_view name);

struct TaskProgress {
  const Task* task = nullptr;
  int64_t count = 1;  ///< How often the model runs it.
  int64_t trials = 0;
  double default_us = 0;  ///< 0 until it has been measured.
  double best_us = 0;
};

struct Progress {
  std::vector<TaskProgress> tasks;
  int64_t trials = 0;
  int64_t failed = 0;  ///< The wrong ones included.
  int64_t wrong = 0;
  double seconds = 0;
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
  /// Ends the run at the next trial, with no verdicts. A signal handler may set it.
  const std::atomic<bool>* interrupted = nullptr;

  /// Called after each batch of trials.
  std::function<void(const Progress&)> observe;
  /// Called on each candidate before it is tried, so that tests can stand in for a broken compiler.
  std::function<void(Program&)> tamper;
};

/// Where trials run, and where they are remembered.
struct Laboratory {
  std::span<Worker> workers;  ///< Machines of one kind, which share each batch of trials.
  Database& database;         ///< What the log held before; trials are added to it too.
  LogWriter& log;
};

/// The fastest of those that clearly beat the first; or else the first.
size_t clear_winner(std::span<const Standing> standings);

/// Tunes the first task of each group; `tasks` is the whole model. Every trial is logged at once.
/// At the end, each task's finalists are raced against its default, and the winner is logged as
/// confirmed. Time is left for the caller to compile and time the model twice.
Progress tune(std::span<const Task> tasks, std::span<const TaskGroup> groups,
              const Laboratory& laboratory, const TuneOptions& options);

}  // namespace whet
