#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_set>

#include "explorer.h"
#include "whet/search/tuner.h"

namespace whet {

/// What the tuners of a run share.
struct Run {
  const Laboratory& laboratory;
  const TuneOptions& options;
  std::shared_ptr<const Target> target;
  Progress progress;
  /// Whether trials must end now.
  std::function<bool()> is_over;
};

/// The trials of one task.
class TaskTuner {
 public:
  TaskTuner(Run& run, size_t place, uint64_t cold_bytes);

  /// Measures the default, and takes up what the log knows.
  void start();
  /// Compiles up to `count` candidates in parallel, and then shares them among the workers.
  void try_batch(size_t count, bool polishing);
  /// Races the finalists, and logs the verdict.
  void confirm();

  TaskProgress& progress() const { return run_.progress.tasks[place_]; }
  bool is_started() const { return started_; }
  bool is_exhausted() const { return exhausted_; }
  bool has_converged() const;
  /// Operations in a microsecond.
  double default_rate() const;
  /// The time that the model may yet gain for each second spent here.
  double promise(double peak_rate) const;
  Seconds compile_time() const { return compile_time_; }
  Seconds confirm_time() const;

 private:
  const Task& task() const { return *progress().task; }
  void resume(const Records& past);
  Worker& first_worker() const { return run_.laboratory.workers.front(); }
  double best_ratio() const { return leaders_.empty() ? 1 : leaders_.begin()->first; }
  std::optional<Timing> take_in(const Proposal& proposal, const TrialResult& result, bool is_new);
  void remember(const std::string& trace, double ratio);
  void log(const Trace& trace, const Schedule& schedule, const TrialResult& result, bool confirmed);
  std::vector<Proposal> finalists() const;
  /// Of the kernels that are worth compiling.
  size_t largest_kernel();
  Seconds race_time(size_t runners) const;

  Run& run_;
  size_t place_;
  uint64_t cold_bytes_;
  Explorer explorer_;
  Problem problem_;
  std::string default_trace_;
  std::multimap<double, std::string> leaders_;  ///< The best few traces, by their ratio.
  std::unordered_set<Hash> fingerprints_;       ///< Of the kernels so far.
  std::string sized_trace_;
  size_t best_size_ = 0;  ///< Of that trace's kernel.
  bool started_ = false;
  bool exhausted_ = false;
  int64_t trials_since_gain_ = 0;
  int64_t attempts_ = 0;
  Seconds compile_time_{};  ///< Of the default.
  Seconds time_spent_{};
};

}  // namespace whet
