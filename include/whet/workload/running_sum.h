// A running sum is defined as a sum over a padded window, which takes quadratic work as it stands.
#pragma once

#include <optional>

#include "whet/workload/workload.h"

namespace whet {

/// Each element is the sum of the terms up to its own place along an axis.
struct RunningSum {
  /// It does not reduce, and its body is a load or 0.
  Stage terms;
  size_t axis = 0;
  bool is_reversed = false;  ///< Sums start at the end of the axis.
};

/// Nothing for any other stage, and for a running sum so short that its definition does as well.
std::optional<RunningSum> as_running_sum(const Stage& stage);

}  // namespace whet
