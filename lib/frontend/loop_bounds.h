// What can be told of a loop's rounds before it runs.
#pragma once

#include "loops.h"

namespace whet {

/// A carried integer that each round adds the same number to.
struct Counter {
  Size start;
  int64_t step = 0;
};

/// By the place of the carried value.
using Counters = std::map<size_t, Counter>;

Counters counters_of(const Graph& graph, const WhileLoop& loop);

/// For how many rounds a condition holds.
struct RoundsBound {
  std::optional<Size> most;  ///< Nothing if no counter ends it.
  bool is_exact = true;      ///< If not, data may end it sooner.
};

RoundsBound bound_by_condition(const Graph& graph, const WhileLoop& loop, const Counters& counters);

/// What the body is handed in a round. `carried` is for the values that are no counters.
std::vector<Value> arguments_in(Graph& graph, const Size& round, std::vector<Value> carried,
                                const Counters& counters, std::span<const Value> captured);

/// The counter's value after some rounds, in the type and shape of `like`.
Value value_after(Graph& graph, const Counter& counter, const Size& rounds, const Value& like);

}  // namespace whet
