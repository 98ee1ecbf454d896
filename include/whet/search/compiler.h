#pragma once

#include <mutex>

#include "whet/codegen/codegen.h"
#include "whet/support/deadline.h"

namespace whet {

/// Compiles for one target against the clock. LLVM cannot be interrupted, so this learns how long
/// it takes for each value of the IR, and starts nothing that would end too late. Thread-safe.
class Compiler {
 public:
  explicit Compiler(const Target& target) : target_(target) {}

  const Target& target() const { return target_; }

  /// Throws OutOfTime, at once.
  Program compile(Module module, const Deadline& deadline = {});
  Seconds time_for(size_t values) const;

 private:
  const Target& target_;
  mutable std::mutex mutex_;
  // Until there is experience, it is as if one usual kernel had taken a usual time.
  Seconds time_spent_{0.05};
  size_t values_compiled_ = 1000;
};

}  // namespace whet
