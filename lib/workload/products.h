#pragma once

#include <optional>

#include "whet/workload/evaluate.h"

namespace whet {

/// The stage's result, if it is a sum of products whose factors many elements share, as in a
/// convolution or a matrix product. The bits are those of evaluate_point_by_point().
std::optional<Tensor> evaluate_as_product(const Stage& stage, const TensorLookup& tensors,
                                          const Deadline& deadline);

}  // namespace whet
