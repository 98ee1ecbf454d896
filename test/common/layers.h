// Models of several layers, for the alternatives of a plan.
#pragma once

#include <string>
#include <vector>

#include "whet/support/tensor.h"

namespace whet::testing {

/// A pointwise layer of 32 filters, a padded depthwise one, and a convolution of 8 filters.
struct PrunedLayers {
  bool quantized = false;
  int live = 5;  ///< Of the 32 filters, which are spread out.
  double dead_weight = 0;
  double depthwise_weight = 0.5;  ///< The largest, for the dead channels.
  int64_t last_window = 1;
  std::string more;  ///< Further operators. The layers are "a", "b" and "c", and the last is "y".
};

std::string description(const PrunedLayers& layers);

/// Two convolutions with a group norm between them, written as PyTorch exports it, and then a pool,
/// a resize and a concatenation.
std::string planar_layers(int64_t side = 6);

}  // namespace whet::testing
