// Changes to a stage's axes. The canonical form has joined all that it could, and so hidden where a
// tensor's channels or rows begin.
#pragma once

#include <functional>

#include "whet/workload/workload.h"

namespace whet::alternatives {

/// Splits axes until the indices that `wanted` takes from the stage need no division, or no split
/// helps. The elements of the result stay in their order.
Stage split_until_affine(Stage stage, const std::function<Indices(const Stage&)>& wanted);

/// Those of the stage's axes that the expression depends on.
std::vector<Var> axes_used(const Stage& stage, const Expr& expr);

}  // namespace whet::alternatives
