// Finds the window in a sum of products, by its indices: a reduction loop of three taps or more
// that moves the data as far as a spatial loop does, or half as far, where that leaves the weights
// alone.
#pragma once

#include <array>

#include "minimal_filter.h"
#include "whet/schedule/schedule.h"

namespace whet::primitives {

/// One dimension of the window.
struct Side {
  Var place;  ///< The spatial loop that moves the window.
  Var tap;    ///< The reduction loop within it.
  const MinimalFilter* filter = nullptr;

  /// How many elements of the data all the results read.
  int64_t reach() const { return (filter->stride * (place.extent - 1)) + tap.extent; }
  /// A long window is the sum of so many of the filter's.
  int64_t pieces() const;
};

struct Convolution {
  Expr data;  ///< Both are loads.
  Expr weights;
  /// In the order of their loops. A window of one dimension gets a second side of one tap, and the
  /// loops of that side may be none of the nest's.
  std::array<Side, 2> sides;
};

/// Takes only the sides along which such a tile saves products. Throws UserError if there is none.
Convolution convolution_of(Schedule& schedule, const Nest& nest, int64_t tile);

}  // namespace whet::primitives
