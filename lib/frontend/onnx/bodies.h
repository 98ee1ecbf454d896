// Translates the nodes of the main graph, and of subgraphs.
#pragma once

#include "onnx/site.h"

namespace whet::onnx {

/// Throws UserError for the operators that whet lacks, all at once.
void check_operators(const Model& model);

/// The scope has the model's inputs.
void translate_nodes(Scope& scope);

/// Throws UserError unless it has the type that is declared.
Value result_of(Scope& scope, const Port& output);

/// One of the site's inputs, as a subgraph's input declares it.
Value as_argument(const Site& site, size_t index, const Port& input);

/// What the site's subgraphs take from around them.
std::vector<Value> captured_by(const Site& site);

/// Adds to any graph what the `wanted` outputs of one of the site's subgraphs need, or all of them,
/// and returns those. The arguments end with the captured values.
std::vector<Value> call(const Site& site, const Model& body, Graph& graph,
                        std::span<const Value> arguments,
                        std::optional<std::span<const size_t>> wanted = {});

}  // namespace whet::onnx
