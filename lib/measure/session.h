#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "whet/measure/protocol.h"
#include "whet/measure/worker.h"

namespace whet {

/// A succession of connections to one machine. Its members do as Worker's of the same names.
class Session {
 public:
  using Programs = std::vector<const Program*>;

  virtual ~Session() = default;

  virtual const WorkerInfo& info() const = 0;
  virtual void set_deadline(const Deadline& deadline) = 0;

  /// The job comes with its action and its options, and without any data. Never returns Refused.
  virtual protocol::Reply perform(protocol::Job job, const Problem& problem,
                                  const Programs& programs) = 0;
};

/// Repeats an `attempt` that throws LinkLost, after a pause and a few times at most.
protocol::Reply with_retries(const WorkerOptions& options, const std::string& name,
                             const Deadline& deadline, const std::function<void()>& disconnect,
                             const std::function<protocol::Reply()>& attempt);

/// With a whet-worker process.
std::unique_ptr<Session> open_process_session(WorkerOptions options);

/// With the firmware of a board, which may be an emulated one.
std::unique_ptr<Session> open_board_session(WorkerOptions options);

}  // namespace whet
