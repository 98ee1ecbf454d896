#pragma once

#include <cstdint>

#include "whet/support/error.h"
#include "whet/workload/size.h"

namespace whet {

/// An axis among `rank`, counted from the end if it is negative.
inline int64_t normalized_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) {
    throw UserError("there is no axis {} among {} dimensions", axis, rank);
  }
  return axis < 0 ? axis + rank : axis;
}

/// Without the dimensions of 1. Throws UserError for one that is 1 in some runs only.
inline Sizes squeezed(Sizes shape) {
  for (const Size& size : shape) {
    if (!size.is_fixed() && size.least() <= 1) {
      throw UserError(
          "it would drop the dimension {} in the runs where that is 1, and keep it in the others\n"
          "  export the model with the axes to drop, or start the range at 2",
          to_string(size));
    }
  }
  std::erase(shape, 1);
  return shape;
}

}  // namespace whet
