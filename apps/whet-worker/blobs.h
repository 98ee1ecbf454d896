// The data that whet has sent, and may refer to in its jobs.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "whet/measure/protocol.h"

namespace whet::worker {

/// A file that is in no folder. A board may have none that is both writable and executable.
class MemoryFile {
 public:
  MemoryFile();

  void append(std::string_view bytes);
  std::string path() const;

 private:
  std::shared_ptr<std::FILE> file_;
};

class Blobs {
 public:
  void store(const protocol::Store& store);
  void drop(protocol::BlobId id);

  /// These throw Malformed unless there is such a blob.
  std::string_view data(protocol::BlobId id) const;
  const MemoryFile& library(protocol::BlobId id) const;

 private:
  std::unordered_map<protocol::BlobId, std::string> data_;
  std::unordered_map<protocol::BlobId, MemoryFile> libraries_;
};

}  // namespace whet::worker
