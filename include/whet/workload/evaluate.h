// The reference evaluator: the meaning of every expression, written to be plainly right.
#pragma once

#include <functional>
#include <span>

#include "whet/workload/workload.h"

namespace whet {

/// An operation on values. `type` is the result's, and `operand_type` the first operand's.
Word apply(Op op, DType type, DType operand_type, std::span<const Word> operands);

using TensorLookup = std::function<const Tensor&(TensorId)>;

/// Float sums are kept in double. Throws UserError if a Require fails.
Tensor evaluate(const Stage& stage, const TensorLookup& tensors);

/// `inputs` and `constants` hold the parameters of each kind, in order.
Tensor evaluate(const Workload& workload, std::span<const Tensor> inputs,
                std::span<const Tensor> constants);

}  // namespace whet
