// All that `whet tune` and the library's tune() do, from paths to whole models' times.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "whet/deploy/agenda.h"
#include "whet/deploy/comparison.h"
#include "whet/measure/machines.h"
#include "whet/search/tuner.h"

namespace whet {

/// The fields mean what the flags of their names do.
struct TuningJob {
  std::vector<std::filesystem::path> models;
  SizeBindings sizes;
  std::filesystem::path log;
  MachineRequest machines;
  TaskChoice choice;
  std::optional<size_t> top;
  Ceilings ceilings;
};

struct TuningResult {
  Progress progress;  ///< It points into its Tuning.
  /// For each model. Where there was no time for a race, it is an estimate; or nothing, if that
  /// lacks a task's time, or if the run was interrupted.
  std::vector<std::optional<Comparison>> wholes;

  /// The names of the tasks that have no time, and of those that have one but no verdict.
  std::vector<std::string> unmeasured() const;
  std::vector<std::string> unconfirmed() const;
};

class Tuning {
 public:
  /// Does all that can fail for a user's mistake: starts the workers, reads the models, and opens
  /// the log, which is created if there is none.
  explicit Tuning(const TuningJob& job);

  const Batch& batch() const { return batch_; }
  const Target& target() const { return target_; }
  bool is_emulated() const { return workers_.front().info().emulated; }
  size_t task_count() const { return agenda_.groups.size(); }

  /// Chooses among alternatives, tunes, and then races each model against its default. The job
  /// gives the options their target and equality. Warns of whatever the time did not suffice for.
  TuningResult run(TuneOptions options);

 private:
  Source source() const { return {database_, target_, choice_.equality, ceilings_}; }
  Agenda agenda_by_the_log() const;
  void choose_alternatives(const Laboratory& laboratory, const TuneOptions& options);
  void prune_log() const;
  std::optional<Comparison> compare(size_t model, const Progress& progress,
                                    const TuneOptions& options);
  std::optional<Comparison> estimate(size_t model, const Progress& progress) const;
  void warn_of_omissions(const TuningResult& result) const;

  TaskChoice choice_;
  std::optional<size_t> top_;
  Ceilings ceilings_;
  std::filesystem::path log_path_;
  std::vector<Worker> workers_;
  Target target_;
  Compiler compiler_;
  Batch batch_;
  LogWriter log_;
  Database database_;
  Agenda agenda_;
};

}  // namespace whet
