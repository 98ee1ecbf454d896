#pragma once

#include <cstdint>

#include "whet/support/error.h"

namespace whet {

/// An axis among `rank`, counted from the end if it is negative.
inline int64_t normalized_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) {
    throw UserError("there is no axis {} among {} dimensions", axis, rank);
  }
  return axis < 0 ? axis + rank : axis;
}

}  // namespace whet
