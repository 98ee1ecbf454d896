// The arithmetic that models do on shapes. A small tensor that is made only of constants and
// run-time sizes is worked out while the graph is built, as an expression for each element.
#pragma once

#include <optional>
#include <vector>

#include "whet/graph/graph.h"

namespace whet {

/// The elements of a stage's result, if it is small and each is a literal or a fraction of sizes.
/// With the graph's `table`, the smaller or larger of two sizes is followed too.
std::optional<std::vector<Expr>> formulas_of(const Stage& stage, const Graph& graph,
                                             SizeTable* table = nullptr);

/// The whole number that a formula stands for, if it does.
std::optional<Size> size_in(const Expr& formula);

}  // namespace whet
