#pragma once

#include <cstdint>
#include <vector>

namespace whet {

/// real = scale * (stored - zero point), with one pair for the tensor or for each index of `axis`.
struct Quantization {
  std::vector<float> scales;
  std::vector<int64_t> zero_points;
  int axis = 0;

  bool per_axis() const { return scales.size() > 1; }
  bool operator==(const Quantization&) const = default;
};

}  // namespace whet
