// What tuning logs hold, as tables.
#pragma once

#include <map>
#include <span>
#include <string>

#include "whet/database/query.h"
#include "whet/report/table.h"

namespace whet {

/// What to call workloads, by their hash under `equality`.
struct WorkloadNames {
  Equality equality = Equality::Structure;
  /// A workload that has no task is described by its first input and its output.
  std::map<Hash, std::string> tasks;
};

/// As "bcm2712, 4 threads".
std::string name_of(const Target& target, bool emulated);

/// A row for each record. They have all succeeded.
Table record_table(const Database& database, const Records& records, const WorkloadNames& names);

/// A row for each record. They have all failed.
Table failure_table(const Database& database, const Records& records, const WorkloadNames& names);

Table summary_table(std::span<const TargetSummary> summaries);

}  // namespace whet
