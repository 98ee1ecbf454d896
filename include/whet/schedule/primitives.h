// What other layers need of the primitives without writing a trace. To apply them, see recorder.h.
#pragma once

#include <cstdint>
#include <string_view>

#include "whet/schedule/schedule.h"

namespace whet::primitives {

using Name = std::string_view;

/// For lowering, which goes on splitting the loops of its own copy of a schedule.
void split(Schedule& schedule, Name stage, Name loop, int64_t factor, Name outer, Name inner);

/// The most iterations that `skip_zeros` takes.
inline constexpr int64_t longest_skipping_loop = 64;

/// Whether the stage's term is a product that `tensorize` can compute with the intrinsic.
bool matches(const Schedule& schedule, const Nest& nest, const Intrinsic& intrinsic);

}  // namespace whet::primitives
