#pragma once

#include <span>
#include <vector>

#include "whet/schedule/schedule.h"

namespace whet::lowering {

/// The iterations from `begin` up to `end`.
struct Segment {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t length() const { return end - begin; }
};

/// Cuts a loop where conditions change, so that within a segment as many as possible are decided
/// whatever the other variables. Iterations that fail one of the `required` ones are left out.
std::vector<Segment> segments_of(Var loop, std::span<const Bound> required,
                                 std::span<const Bound> others);

}  // namespace whet::lowering
