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
  int64_t scale = 1;
  std::vector<std::array<int, window_taps>> weights;
  Line (*input)(const Line& data) = nullptr;
  Line (*output)(const Line& products) = nullptr;

  /// How many elements of the data a tile reads.
  int64_t span() const { return tile + window_taps - 1; }
  /// How much larger than the taps a transformed weight can be.
  int64_t growth() const;
  /// From [3, 3, rest...] to [span, span, rest...]. Integers become i16; floats are also divided by
  /// the scale of both dimensions.
  Tensor transform_weights(const Tensor& taps, const Deadline& deadline) const;
};

/// Throws UserError unless the tile is 2 or 4.
const MinimalFilter& minimal_filter(int64_t tile);

}  // namespace whet
