#pragma once

#include <vector>

#include "whet/workload/index.h"

namespace whet {

/// As --shape gives it.
inline std::vector<Interval> fixed_shape(const Shape& shape) {
  std::vector<Interval> ranges;
  for (const int64_t size : shape) {
    ranges.push_back({size, size});
  }
  return ranges;
}

}  // namespace whet
