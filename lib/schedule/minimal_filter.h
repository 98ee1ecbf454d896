// Winograd's minimal filters for three taps, with whole coefficients so that integers stay exact.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "whet/schedule/handles.h"
#include "whet/support/deadline.h"
#include "whet/workload/expr.h"

namespace whet {

using Line = std::vector<Expr>;

/// For `tile` results of one dimension: scale * results = output(input(data) * (weights x taps)).
struct MinimalFilter {
  int64_t tile = 0;
  int64_t stride = 1;  ///< Of the window.
  int64_t scale = 1;
  std::vector<std::array<int, window_taps>> weights;
  Line (*input)(const Line& data) = nullptr;
  Line (*output)(const Line& products) = nullptr;
  int64_t taps = window_taps;

  /// The elements of the data that a tile reads. It takes as many products.
  int64_t span() const { return std::ssize(weights); }
  /// How much larger than the taps a transformed weight can be.
  int64_t growth() const;
};

/// The stride is 1 or 2. Throws UserError unless the tile is 2 or 4.
const MinimalFilter& minimal_filter(int64_t tile, int64_t stride);
/// For a dimension that has no window: one tap, and one result.
const MinimalFilter& identity_filter();

/// From [height, width, rest...] to [span, span, pieces * rest]. A long window is cut into
/// pieces of the filter's taps, and zeros fill the last. Integers become i16; floats are also
/// divided by the scales.
Tensor transform_weights(const MinimalFilter& down, const MinimalFilter& across,
                         const Tensor& windows, const Deadline& deadline);

}  // namespace whet
