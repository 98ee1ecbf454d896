// Which records serve a workload on a target. Every command asks here, so all agree.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "whet/database/database.h"

namespace whet {

/// What a record's target has in common with the one asked for.
enum class Match : uint8_t { Model, Key, None };

/// "model", "key" or "none".
std::string_view to_string(Match match);

struct Candidate {
  const Record* record = nullptr;
  Match match = Match::None;
  std::string label;  ///< The model or the key that matched.
};

/// The successful records that `target` may use, each trace once, best first: take the next when a
/// trace no longer applies. Hardware comes before emulation, then the target's model before each of
/// its keys, then nearer machines before farther ones. Within a machine, verdicts come first, the
/// latest leading, and then the other records by their ratio.
std::vector<Candidate> look_up(const Database& database, const WorkloadHashes& workload,
                               Equality equality, const Target& target);

/// Why look_up() finds nothing, on one line: a missing feature, another architecture or thread
/// count, no shared model or key, or the nearest workload and where it differs.
std::string explain_miss(const Database& database, const WorkloadKey& workload, Equality equality,
                         const Target& target);

/// Every trial of the workload on this very target, failed ones included, oldest first: what a
/// resumed search need not try again. Emulated trials and those on hardware are kept apart.
Records history(const Database& database, const WorkloadHashes& workload, Equality equality,
                const Target& target, bool emulated);

/// Up to `limit` records with distinct traces to start a search from, the most promising first: the
/// best of the same workload (on any machine and thread count), of the same anchor, and of the same
/// computation in the nearest sizes. `target` has the features that they need, but a trace may
/// still fail to apply.
Records seeds(const Database& database, const WorkloadKey& workload, const Target& target,
              size_t limit);

/// A new verdict's date: now, or just after the machine's last record if a clock was wrong.
Date date_of_verdict(const Database& database, const WorkloadHashes& workload, Equality equality,
                     const Target& target);

}  // namespace whet
