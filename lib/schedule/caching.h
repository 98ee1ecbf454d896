#pragma once

#include "whet/schedule/schedule.h"

namespace whet::primitives {

/// The reader's load of a tensor, with its conversion to an intrinsic's type if it has one. Throws
/// UserError unless a new stage called `name` can cache that.
Expr value_to_cache(const Schedule& schedule, const Nest& reader, TensorId tensor,
                    const std::string& name);

/// Puts a cache before its reader.
void insert_cache(Schedule& schedule, const Nest& reader, Nest cache);

}  // namespace whet::primitives
