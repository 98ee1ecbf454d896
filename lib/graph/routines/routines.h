// The routines. The C file of each one's name says what it computes, and lists its numbers.
#pragma once

#include "whet/graph/flow.h"

namespace whet::routines {

extern const Routine top_k;
extern const Routine nonzero;
extern const Routine suppress;
extern const Routine scatter;
extern const Routine roi_align;

/// How scatter puts an update into its row, in the order of that routine's numbers.
inline constexpr std::array ways_to_scatter{"none", "add", "mul", "min", "max"};

int64_t scratch_of_top_k(int64_t count);
int64_t scratch_of_suppress(int64_t boxes, int64_t most_kept);

}  // namespace whet::routines
