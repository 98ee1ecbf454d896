// Winograd's minimal filters for three taps, with whole coefficients so that integers stay exact.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "whet/schedule/handles.h"
#include "whet/support/deadline.h"
#include "whet/workload/expr.h"

namespace whet {

inline constexpr int64_t window_area = window_taps * window_taps;

using Line = std::vector<Expr>;

/// For `tile` results of one dimension: scale * results = output(input(data) * (weights x taps)).
struct MinimalFilter {
  int64_t tile = 0;
  int64_t stride = 1;  ///< Of the window.
  int64_t scale = 1;
  std::vector<std::array<int, window_taps>> weights;
  Line (*input)(const Line& data) = nullptr;
  Line (*output)(const Line& products) = nullptr;

  /// How many elements of the data so many results read.
  int64_t reach(int64_t results) const { return (stride * (results - 1)) + window_taps; }
  /// Those of a tile, which takes as many products.
  int64_t span() const { return reach(tile); }
  /// How much larger than the taps a transformed weight can be.
  int64_t growth() const;
  /// From [3, 3, rest...] to [span, span, rest...]. Integers become i16; floats are also divided by
  /// the scale of both dimensions.
  Tensor transform_weights(const Tensor& taps, const Deadline& deadline) const;
};

/// The stride is 1 or 2. Throws UserError unless the tile is 2 or 4.
const MinimalFilter& minimal_filter(int64_t tile, int64_t stride);

}  // namespace whet
