// The reference evaluator: the meaning of every expression, written to be plainly right.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "whet/support/deadline.h"
#include "whet/workload/workload.h"

namespace whet {

/// A number as an integer of `type`: rounded toward zero and saturated. NaN gives 0.
Word truncated(DType type, double value);

/// An operation on values. `type` is the result's, and `operand_type` the first operand's.
Word apply(Op op, DType type, DType operand_type, std::span<const Word> operands);

/// The same for many values of each operand. An operation that takes fewer than three ignores the
/// last ones.
void apply_to_each(Op op, DType type, DType operand_type,
                   const std::array<const Word*, 3>& operands, std::span<Word> results);

using TensorLookup = std::function<const Tensor&(TensorId)>;

/// Float sums are kept in double. Throws UserError if a Require fails, and OutOfTime.
Tensor evaluate_point_by_point(const Stage& stage, const TensorLookup& tensors,
                               const Deadline& deadline = {});
/// The same bits, and far sooner for a convolution or a matrix product.
Tensor evaluate(const Stage& stage, const TensorLookup& tensors, const Deadline& deadline = {});
/// The stage's loads number `tensors`.
Tensor evaluate(const Stage& stage, std::span<const Tensor> tensors, const Deadline& deadline = {});

/// All the parameters in order, from `inputs` and `constants`, which hold those of each kind.
std::vector<Tensor> bind_parameters(const Workload& workload, std::span<const Tensor> inputs,
                                    std::span<const Tensor> constants);
Tensor evaluate(const Workload& workload, std::span<const Tensor> inputs,
                std::span<const Tensor> constants, const Deadline& deadline = {});

}  // namespace whet
