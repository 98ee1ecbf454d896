// Which of a workload's records are best.
#pragma once

#include <optional>
#include <vector>

#include "whet/database/database.h"

namespace whet {

/// The successful ones among records of one machine, each trace once, best first. A trace that
/// failed after it succeeded is left out. Records of the `preferred` structure go before others of
/// the same standing. The order of `records` makes no difference.
Records rank(Records records, const std::optional<Hash>& preferred = std::nullopt);

/// Groups of records with the same target and emulation, hardware first, in an order that depends
/// only on the targets.
std::vector<Records> group_by_target(const Records& records);

/// Whether times on the two compare: they agree in everything but, given a model, their keys.
bool same_machine(const Target& one, const Target& other);

/// Each machine's ranked records: hardware first, and the nearest to `target` first.
std::vector<Records> rank_by_machine(const Records& records, const Target& target,
                                     const Hash& preferred);

/// Whether the record's trace is of use on the architecture and the features of `target`.
bool runs_on(const Record& record, const Target& target);

/// A total order on records, by workload, target and date.
bool precedes(const Record& one, const Record& other);

}  // namespace whet
