#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <span>

#include "whet/database/record.h"

namespace whet {

/// Keeps only the best `top` records of each workload and target, and no failed trials.
struct Pruning {
  struct Scope {
    Target target;
    std::set<Hash> workloads;
  };

  size_t top = 1;
  Equality equality = Equality::Structure;
  std::optional<Scope> scope;  ///< If given, all records outside it stay.
};

struct MergeCounts {
  int64_t read = 0;  ///< Records, each of which is a duplicate, pruned or kept.
  int64_t duplicates = 0;
  int64_t pruned = 0;
  int64_t kept = 0;
  int64_t workloads = 0;  ///< Of the records that were kept.
  int64_t damaged = 0;    ///< Lines that were skipped.
  int64_t newer = 0;      ///< Lines of a newer format that were copied.
  int64_t dropped = 0;    ///< Records that the output had, and that no input has.
};

/// Replaces `output`, atomically, by the union of `inputs`, which may include it. Its bytes depend
/// only on the set of records: not on their order, their repetition or their files. Tuners go on
/// appending to `output` meanwhile, and their records follow the merged ones. Warns of records that
/// are dropped. Throws UserError, and changes nothing, if any file is no log or if lines of a newer
/// format would be lost.
MergeCounts merge_logs(std::span<const std::filesystem::path> inputs,
                       const std::filesystem::path& output,
                       const std::optional<Pruning>& pruning = {});

}  // namespace whet
