#pragma once

#include <cstdint>
#include <filesystem>
#include <set>

#include "whet/database/record.h"

namespace whet {

/// Appends to a log that other tuners may append to, and merges may replace, at the same time.
/// An appended record outlives the process, however that ends; a confirmed one also outlives a loss
/// of power. One writer serves one thread at a time.
class LogWriter {
 public:
  /// Creates the log if there is none. Throws UserError if the file cannot be written or is no log.
  explicit LogWriter(std::filesystem::path path);

  /// `workload` is the record's, and is described in the log before its first record. If the disk
  /// is full this throws EnvironmentError, and the log stays as it was.
  void append(const WorkloadKey& workload, const Record& record);

 private:
  std::filesystem::path path_;
  std::set<WorkloadHashes> described_;
  uint64_t size_ = 0;  ///< Of the file, after the last append.
};

}  // namespace whet
