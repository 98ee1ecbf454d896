#include "session.h"

#include <thread>

#include "process.h"
#include "whet/support/log.h"

namespace whet {

protocol::Reply with_retries(const WorkerOptions& options, const std::string& name,
                             const Deadline& deadline, const std::function<void()>& disconnect,
                             const std::function<protocol::Reply()>& attempt) {
  constexpr int attempts = 5;
  for (int failures = 0;; ++failures) {
    deadline.enforce();
    try {
      return attempt();
    } catch (const OutOfTime&) {
      disconnect();
      throw;
    } catch (const LinkLost& lost) {
      disconnect();
      if (failures + 1 == attempts) {
        throw EnvironmentError("lost the worker '{}', and gave up after {} attempts: {}", name,
                               attempts, lost.what());
      }
      log::warning("lost the worker '{}', and will connect again: {}", name, lost.what());
      std::this_thread::sleep_for(std::min(options.retry_pause * (1 << failures), deadline.left()));
    }
  }
}

}  // namespace whet
