#pragma once

#include <functional>
#include <optional>

#include "budget.h"
#include "cost_model.h"
#include "explorer.h"
#include "journal.h"
#include "leaders.h"
#include "workshop.h"

namespace whet {

/// What the tuners of a run share.
struct Run {
  const Laboratory& laboratory;
  const TuneOptions& options;
  Progress progress;
  std::vector<Effort> efforts;  ///< One for each task of the progress.
  CostModel model;
};

/// The search of one task. The explorer proposes, the workshop compiles, workers time, and the
/// journal remembers. All here throws OutOfTime, and what was found until then stands.
class TaskTuner {
 public:
  /// `place` is the task's in the run. `cold_bytes` is as a Problem has it.
  TaskTuner(Run& run, size_t place, const Assignment& assignment, uint64_t cold_bytes);

  bool has_record() const { return journal_.standing_trace().has_value(); }

  /// Measures the default, and takes up what the log knows.
  void start(const Deadline& deadline);
  /// `may_go_on` is asked before each candidate.
  void try_batch(const Grant& grant, const Deadline& deadline,
                 const std::function<bool()>& may_go_on);
  /// Races the finalists, and logs the verdict.
  void confirm(const Deadline& deadline);

 private:
  TaskProgress& progress() const { return run_.progress.tasks[place_]; }
  Effort& effort() const { return run_.efforts[place_]; }
  const Task& task() const { return assignment_.task; }

  void resume(const std::vector<Journal::Entry>& history, const Deadline& deadline);
  void teach_model(const Trace& trace, double ratio, const Deadline& deadline);
  /// Says which kernels of the next batch are worth compiling.
  std::function<bool(const Census&)> screen(const Deadline& deadline);
  void count_trial(const Proposal& proposal, const TrialResult& result);
  void take_in(const Proposal& proposal, const TrialResult& result);
  void rank(const Trace& trace, double ratio);
  /// In values of the IR, of the kernels that are worth compiling.
  size_t largest_kernel(const Deadline& deadline);
  void take_stock_of_best(const Deadline& deadline);

  Run& run_;
  size_t place_;
  const Assignment& assignment_;
  uint64_t cold_bytes_;
  Explorer explorer_;
  Workshop workshop_;
  Journal journal_;
  Leaders leaders_;
  Problem problem_;
  std::optional<Proposal> standard_;  ///< The default, once it has been measured.
  int64_t refusals_ = 0;              ///< By the cost model.
};

}  // namespace whet
