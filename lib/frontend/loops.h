// Loops that run while a condition holds, as TFLite and ONNX both have them. Their bodies are asked
// what the counters do, which gives the count that a Graph's loop needs.
#pragma once

#include "whet/graph/graph.h"

namespace whet {

struct WhileLoop {
  /// Adds to any graph what the `wanted` results need, and returns those. The arguments are the
  /// number of earlier rounds (an i64), the condition, the carried values and the captured ones.
  /// The results are the condition for the next round, the carried values, and a row of each
  /// series.
  using Body = std::function<std::vector<Value>(Graph& graph, std::span<const Value> arguments,
                                                std::span<const size_t> wanted)>;

  std::optional<Value> most_rounds;
  std::optional<Value> condition;  ///< For the first round. Without it, none is ever tested.
  std::vector<Value> carried;
  std::vector<bool> is_unchanged;  ///< For each of those: whether the body just hands it on.
  std::vector<Value> captured;
  size_t series = 0;
  Body body;
};

/// The carried values after the last round, and then the series. Throws UserError if neither
/// `most_rounds` nor a counter in the condition bounds the loop.
std::vector<Value> build_loop(Graph& graph, const WhileLoop& loop);

}  // namespace whet
