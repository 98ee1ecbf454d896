// Browsing what logs hold.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "whet/database/database.h"

namespace whet {

/// Whatever is left out selects everything.
struct Query {
  Equality equality = Equality::Structure;
  std::optional<std::vector<WorkloadHashes>> workloads;
  std::string hash_prefix;  ///< Of any of a workload's three hashes.
  /// Selects what look-up would consider for it: the records of the first model or key that has
  /// any, or the failed trials of that very machine.
  std::optional<Target> target;
  std::optional<int> threads;
};

/// The successful records, each trace once, in one ranking for each workload and target, or for
/// each workload if the query has a target. Workloads keep the query's order, or go by their hash.
std::vector<Records> find_best(const Database& database, const Query& query);

/// The failed trials, oldest first, for each workload and target.
std::vector<Records> find_failed(const Database& database, const Query& query);

struct TargetSummary {
  Target target;
  bool emulated = false;
  int64_t workloads = 0;
  int64_t records = 0;  ///< Verdicts and failed trials included.
  int64_t confirmed = 0;
  int64_t failed = 0;
  Date latest;
};

/// Counts all trials of the selected workloads, for each target. A query's target selects that
/// very machine.
std::vector<TargetSummary> summarize(const Database& database, const Query& query);

/// How many structures the records are of.
int64_t count_workloads(const Records& records);

}  // namespace whet
