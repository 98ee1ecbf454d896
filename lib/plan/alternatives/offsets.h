#pragma once

#include "draft.h"

namespace whet::alternatives {

/// Adds a constant of its own shape to the result of the stage that writes `sums`, as a part of its
/// bias if it has one. Returns false, and spoils the stages, if that takes a table of more than
/// `most_bytes`.
bool add_offsets(Stages& stages, TensorId sums, const Tensor& offsets, int64_t most_bytes,
                 Draft& draft);

}  // namespace whet::alternatives
