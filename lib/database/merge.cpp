#include "whet/database/merge.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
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

  /// Forgets the records after the first `count`.
  void keep_first(size_t count) {
    for (; records.size() > count; records.pop_back()) {
      extended.erase(&records.back());
    }
  }

  Records all_records() const {
    Records all;
    for (const Record& record : records) {
      all.push_back(&record);
    }
    return all;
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
/// that we cannot even read. Returns how many of its records the sorted `records` lack.
int64_t count_dropped(const fs::path& output, const Pool& old, const Pool& pool,
                      const Records& records) {
  if (!std::ranges::includes(pool.newer, old.newer)) {
    throw UserError(
        "{}: replacing it would destroy lines from a newer whet\n"
        "  list it among the inputs too",
        output.string());
  }
  Records had = old.all_records();
  old.sort_distinct(had);
  return std::ranges::count_if(had, [&](const Record* record) {
    return !std::ranges::binary_search(records, record, [](const Record* one, const Record* other) {
      return precedes(*one, *other);
    });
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
      const std::optional<Pruning::Scope>& scope = pruning.scope;
      const bool stays = scope && (!scope->workloads.contains(hash) ||
                                   !same_machine(*group.front()->target, scope->target));
      Records best = stays ? group : rank(group);
      best.resize(stays ? best.size() : std::min(best.size(), pruning.top));
      kept.insert(kept.end(), best.begin(), best.end());
    }
  }
  return kept;
}

/// Each workload's line goes before its records; lines of a newer format go last.
void write_log(AtomicFile& file, const Pool& pool, const Records& records) {
  constexpr size_t block = 1 << 20;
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
}

/// Null if there is no such file.
std::unique_ptr<LockedLog> lock_existing(const fs::path& path) {
  std::error_code absent;
  if (!fs::exists(path, absent)) {
    return nullptr;
  }
  auto log = std::make_unique<LockedLog>(path);
  check_may_hold_log(path);
  return log;
}

/// The work is done without the output's lock, which would keep tuners waiting. What they append
/// meanwhile is copied over at the end, when the lock is taken for the replacement itself.
class Merge {
 public:
  Merge(std::span<const fs::path> inputs, const fs::path& output,
        const std::optional<Pruning>& pruning)
      : output_(output), pruning_(pruning), log_(lock_existing(output)) {
    std::vector<fs::path> others(inputs.begin(), inputs.end());
    if (log_) {
      // Only while we have the lock does the name stay with one file.
      std::error_code absent;
      times_among_inputs_ = std::erase_if(
          others, [&](const fs::path& input) { return fs::equivalent(input, output, absent); });
      log_->unlock();
    }
    // These are read only once, since they may be pipes.
    for (const fs::path& input : others) {
      read_into(pool_, input, whole_file);
    }
  }

  MergeCounts run() {
    const size_t records_of_others = pool_.records.size();
    const int64_t damaged_of_others = pool_.damaged;
    while (true) {
      AtomicFile file(output_);
      const MergeCounts counts = write_to(file);
      if (put_in_place(file)) {
        return counts;
      }
      // Another merge has replaced the output, and what that wrote must not be lost.
      pool_.keep_first(records_of_others);
      pool_.damaged = damaged_of_others;
      log_.reset();
      log_ = lock_existing(output_);
      if (log_) {
        log_->unlock();
      }
    }
  }

 private:
  void read_into(Pool& pool, const fs::path& path, uint64_t end) {
    read_log(path, parser_, std::bind_front(&Pool::add, &pool), end);
  }

  MergeCounts write_to(AtomicFile& file) {
    Pool replaced;
    if (log_ && times_among_inputs_ == 0) {
      read_into(replaced, output_, log_->size());
    }
    for (size_t i = 0; log_ && i < times_among_inputs_; ++i) {
      read_into(pool_, output_, log_->size());
    }

    Records records = pool_.all_records();
    MergeCounts counts{
        .read = std::ssize(records), .damaged = pool_.damaged, .newer = std::ssize(pool_.newer)};
    pool_.sort_distinct(records);
    counts.duplicates = counts.read - std::ssize(records);
    counts.dropped = count_dropped(output_, replaced, pool_, records);
    if (pruning_) {
      records = prune(records, *pruning_);
      pool_.sort_distinct(records);
    }
    counts.kept = std::ssize(records);
    counts.pruned = counts.read - counts.duplicates - counts.kept;
    counts.workloads = count_workloads(records);
    write_log(file, pool_, records);
    file.sync();
    return counts;
  }

  /// Returns false if the output is no longer the file that was read.
  bool put_in_place(AtomicFile& file) {
    std::optional<std::string> appended;
    if (log_) {
      appended = log_->relock();
    } else {
      log_ = std::make_unique<LockedLog>(output_);
      appended = log_->size() == 0 ? std::optional<std::string>("") : std::nullopt;
    }
    if (appended) {
      file.write(*appended);
      file.commit();
      log_.reset();
    }
    return appended.has_value();
  }

  fs::path output_;
  const std::optional<Pruning>& pruning_;
  std::unique_ptr<LockedLog> log_;  ///< The output as it was found, if it existed.
  size_t times_among_inputs_ = 0;
  LineParser parser_;
  Pool pool_;
};

}  // namespace

MergeCounts merge_logs(std::span<const fs::path> inputs, const fs::path& output,
                       const std::optional<Pruning>& pruning) {
  const MergeCounts counts = Merge(inputs, output, pruning).run();
  if (counts.dropped > 0) {
    log::warning(
        "{}: dropped {} record{} that it had, since it is not among the inputs\n"
        "  to add to a log, list it as an input too",
        output.string(), counts.dropped, counts.dropped == 1 ? "" : "s");
  }
  return counts;
}

}  // namespace whet
