#include "whet/database/merge.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <set>
#include <unordered_map>

#include "locked_log.h"
#include "ranking.h"
#include "reader.h"
#include "whet/database/query.h"
#include "whet/support/error.h"
#include "whet/support/file.h"
#include "whet/support/log.h"

namespace whet {
namespace {

namespace fs = std::filesystem;

/// The lines of several logs.
struct Pool {
  std::deque<Record> records;
  /// The text of those records that have fields which we do not know.
  std::unordered_map<const Record*, std::string> extended;
  std::set<std::pair<WorkloadHashes, std::string>> workloads;
  std::set<std::string> newer;
  int64_t damaged = 0;

  void add(Line line, std::string_view text) {
    if (auto* record = std::get_if<Record>(&line.content)) {
      records.push_back(std::move(*record));
      if (line.extended) {
        extended.emplace(&records.back(), text);
      }
    } else if (const auto* workload = std::get_if<WorkloadKey>(&line.content)) {
      workloads.emplace(hashes_of(*workload), line.extended ? text : to_json(*workload));
    } else if (std::holds_alternative<NewerLine>(line.content)) {
      newer.emplace(text);
    } else {
      ++damaged;
    }
  }

  /// Empty for an ordinary record.
  std::string_view extended_text(const Record* record) const {
    const auto found = extended.find(record);
    return found == extended.end() ? std::string_view() : found->second;
  }

  void sort_distinct(Records& some) const {
    const auto before = [&](const Record* one, const Record* other) {
      return precedes(*one, *other) || (!extended.empty() && !precedes(*other, *one) &&
                                        extended_text(one) < extended_text(other));
    };
    std::ranges::sort(some, before);
    const auto repeats = std::ranges::unique(some, std::not_fn(before));
    some.erase(repeats.begin(), repeats.end());
  }
};

/// A log that is replaced without being merged loses its records, as asked, but must not lose lines
/// that we cannot even read.
void check_replaceable(const fs::path& output, const Pool& pool, LineParser& parser) {
  read_log(output, parser, [&](const Line& line, std::string_view text) {
    if (std::holds_alternative<NewerLine>(line.content) &&
        !pool.newer.contains(std::string(text))) {
      throw UserError(
          "{}: replacing it would destroy lines from a newer whet\n"
          "  list it among the inputs too",
          output.string());
    }
  });
}

Records prune(const Records& records, const Pruning& pruning) {
  std::unordered_map<Hash, Records> by_workload;
  for (const Record* record : records) {
    by_workload[record->workload.under(pruning.equality)].push_back(record);
  }
  Records kept;
  for (const auto& [hash, members] : by_workload) {
    for (const Records& group : group_by_target(members)) {
      Records best = rank(group);
      best.resize(std::min(best.size(), pruning.top));
      kept.insert(kept.end(), best.begin(), best.end());
    }
  }
  return kept;
}

/// Each workload's line goes before its records; lines of a newer format go last.
void write_log(const fs::path& path, const Pool& pool, const Records& records) {
  constexpr size_t block = 1 << 20;
  AtomicFile file(path);
  std::string pending;
  const auto add = [&](std::string_view line) {
    pending.append(line).push_back('\n');
    if (pending.size() >= block) {
      file.write(pending);
      pending.clear();
    }
  };
  auto workload = pool.workloads.begin();
  for (const Record* record : records) {
    for (; workload != pool.workloads.end() && workload->first <= record->workload; ++workload) {
      add(workload->second);
    }
    const std::string_view text = pool.extended_text(record);
    add(text.empty() ? to_json(*record) : text);
  }
  for (; workload != pool.workloads.end(); ++workload) {
    add(workload->second);
  }
  std::ranges::for_each(pool.newer, add);
  file.write(pending);
  file.commit();
}

}  // namespace

MergeCounts merge_logs(std::span<const fs::path> inputs, const fs::path& output,
                       std::optional<Pruning> pruning) {
  std::error_code absent;
  std::optional<LockedLog> lock;
  if (fs::exists(output, absent)) {
    lock.emplace(output);
    check_is_log(output);
  }
  LineParser parser;
  Pool pool;
  for (const fs::path& input : inputs) {
    read_log(input, parser, std::bind_front(&Pool::add, &pool));
  }
  const auto is_output = [&](const fs::path& input) {
    return fs::equivalent(input, output, absent);
  };
  if (lock && lock->size() > 0 && std::ranges::none_of(inputs, is_output)) {
    check_replaceable(output, pool, parser);
    log::note("{} is not among the inputs, so its content is replaced", output.string());
  }

  Records records;
  for (const Record& record : pool.records) {
    records.push_back(&record);
  }
  MergeCounts counts{
      .read = std::ssize(records), .damaged = pool.damaged, .newer = std::ssize(pool.newer)};
  pool.sort_distinct(records);
  counts.duplicates = counts.read - std::ssize(records);
  if (pruning) {
    records = prune(records, *pruning);
    pool.sort_distinct(records);
  }
  counts.kept = std::ssize(records);
  counts.pruned = counts.read - counts.duplicates - counts.kept;
  counts.workloads = count_workloads(records);
  write_log(output, pool, records);
  return counts;
}

}  // namespace whet
