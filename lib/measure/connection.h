#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "process.h"
#include "whet/measure/protocol.h"
#include "whet/measure/worker.h"
#include "whet/support/hash.h"

namespace whet {

/// One worker process that has greeted us, and our account of the data that it holds. After any
/// exception, or a reply of Failed or Refused, it is of no further use.
class Connection {
 public:
  /// `command` starts the worker.
  Connection(std::vector<std::string> command, const WorkerOptions& options,
             const Deadline& deadline);

  const WorkerInfo& info() const { return info_; }

  void set_deadline(const Deadline& deadline) { process_.set_deadline(deadline); }

  enum class Content : uint8_t { Data, Library };
  /// Sends `bytes` unless the worker has them. They stay until the next job is answered, at least.
  protocol::BlobId store(const Rope& bytes, Content content = Content::Data);

  protocol::Reply ask(const protocol::Job& job);

 private:
  struct Blob {
    protocol::BlobId id = 0;
    uint64_t bytes = 0;
    uint64_t last_job = 0;
  };

  void read_greeting();
  /// Drops the least recently used blobs that the coming job does not need.
  void make_room();
  void send(const protocol::Request& request);
  /// The next reply other than Alive.
  protocol::Reply receive();

  Process process_;
  WorkerInfo info_;
  uint64_t capacity_bytes_ = 0;
  uint64_t held_bytes_ = 0;
  std::map<std::pair<Hash, Content>, Blob> blobs_;
  protocol::BlobId last_id_ = 0;
  uint64_t job_number_ = 0;
};

}  // namespace whet
