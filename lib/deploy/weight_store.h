#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "whet/lower/lower.h"
#include "whet/support/deadline.h"
#include "whet/support/hash.h"

namespace whet {

/// Where the packed weights of kernels wait until the last kernel is made. It holds equal ones
/// once, and all but the first megabytes in temporary files. Any thread may use it.
class WeightStore {
 public:
  explicit WeightStore(const Deadline& deadline) : deadline_(deadline) {}

  /// Replaces the kernel's large constants and tables by the store's copies. Throws OutOfTime.
  void take_in(Kernel& kernel);

 private:
  Rope kept(const Rope& bytes);
  Rope stored(const Rope& bytes);

  Deadline deadline_;
  std::mutex mutex_;
  std::map<Hash, Rope> copies_;
  int64_t bytes_in_memory_ = 0;
  bool can_spill_ = true;
};

}  // namespace whet
