// Decisions that are taken while a model runs, made of a graph's loops and measurements.
#pragma once

#include "whet/graph/graph.h"

namespace whet {

/// One integer as a size from 0 to `limit`. If it is outside, it is taken as the nearer end where
/// `saturates`; otherwise the model reports a bad index.
Size size_from(Graph& graph, const Value& integer, const Size& limit, bool saturates = false);

/// Whether one Bool is true, if that is known before the model runs.
std::optional<bool> truth_of(const Graph& graph, const Value& condition);

using Branch = std::function<std::vector<Value>()>;

/// The results of one of two branches, of which only that one runs. They must agree in types and
/// ranks, unless the condition is known. A dimension in which they differ depends on data.
std::vector<Value> branch(Graph& graph, const Value& condition, const Branch& if_true,
                          const Branch& if_false);

/// A row of a series that has at most one. Without any, it is `otherwise`.
Value sole_row(Graph& graph, const Value& series, const Sizes& shape,
               const std::function<Expr(const Indices&)>& otherwise);

}  // namespace whet
