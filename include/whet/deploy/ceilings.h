// Limits on a compiled model's memory: --max-size and --max-workspace.
#pragma once

#include <cstdint>
#include <optional>

#include "whet/support/error.h"

namespace whet {

/// In bytes.
struct Footprint {
  int64_t size = 0;  ///< Of the code and the weights.
  int64_t workspace = 0;
};

struct Ceilings {
  std::optional<int64_t> size;
  std::optional<int64_t> workspace;

  bool exist() const { return size || workspace; }
  bool allow_size(int64_t bytes) const { return bytes <= size.value_or(bytes); }
  bool allow_workspace(int64_t bytes) const { return bytes <= workspace.value_or(bytes); }
  bool allow(const Footprint& plan) const { return excess_of(plan) == 0; }

  /// Over both together.
  int64_t excess_of(const Footprint& plan) const {
    return (allow_size(plan.size) ? 0 : plan.size - *size) +
           (allow_workspace(plan.workspace) ? 0 : plan.workspace - *workspace);
  }
};

/// No plan is under the ceilings: exit status 1.
class DoesNotFit : public Error {
 public:
  DoesNotFit(const Ceilings& ceilings, const Footprint& least);

  /// That of the plan which came nearest. Ceilings that allow it can be met.
  const Footprint& least() const { return least_; }

 private:
  Footprint least_;
};

}  // namespace whet
