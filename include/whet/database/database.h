// The union of tuning logs, in memory. docs/logs.md has the format.
#pragma once

#include <array>
#include <deque>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "whet/database/record.h"

namespace whet {

/// Records that belong to a Database. They stay valid while it lives, also as it grows or moves.
using Records = std::vector<const Record*>;

class Database {
 public:
  Database() = default;
  /// Reads the logs. Damaged lines and those of a newer format are skipped with a warning. Throws
  /// UserError if a file is unreadable or is no log.
  explicit Database(std::span<const std::filesystem::path> logs);

  Database(Database&&) noexcept = default;
  Database& operator=(Database&&) noexcept = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() = default;

  /// These two change only this object. A LogWriter changes a file.
  void add(const WorkloadKey& workload);
  const Record& add(Record record);

  /// Every record, failed trials included, in the order read.
  const std::deque<Record>& records() const { return records_; }
  /// Those of the workloads whose hash under `equality` is `hash`.
  const Records& records_of(const Hash& hash, Equality equality) const;
  /// The canonical texts, by their hash under Equality::Structure.
  const std::map<Hash, std::string>& texts() const { return texts_; }

 private:
  std::deque<Record> records_;
  std::array<std::unordered_map<Hash, Records>, equalities.size()> indexes_;
  std::map<Hash, std::string> texts_;
};

}  // namespace whet
