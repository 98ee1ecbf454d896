#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "whet/search/space.h"
#include "whet/search/tuner.h"

namespace whet {

/// One task's entries in the log: what earlier runs found, and what this one finds.
class Journal {
 public:
  /// A trial of an earlier run.
  struct Entry {
    Trace trace;
    std::optional<double> ratio;  ///< Nothing if it failed.
  };

  Journal(const Task& task, const Laboratory& laboratory, const TuneOptions& options);

  /// On this very target, oldest first. Logs come from anywhere, so a trace that does not parse is
  /// left out, here and below.
  std::vector<Entry> history() const;
  /// Decisions that did well for similar workloads, the most promising first.
  std::vector<Decisions> seeds() const;
  /// The text of the trace that look-up gives now.
  std::optional<std::string> standing_trace() const;

  void write_trial(const Proposal& proposal, const TrialResult& result);
  void write_verdict(const Proposal& winner, const Timing& timing);

 private:
  bool is_emulated() const { return laboratory_.workers.front().info().emulated; }
  Record record_of(const Proposal& proposal, const TrialResult& result) const;

  const WorkloadKey& key_;
  const Laboratory& laboratory_;
  const TuneOptions& options_;
  std::shared_ptr<const Target> target_;  ///< As records share it.
};

}  // namespace whet
