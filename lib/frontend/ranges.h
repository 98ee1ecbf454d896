#pragma once

#include <optional>

#include "whet/graph/graph.h"

namespace whet {

/// How many steps lead from `start` up to `limit`, if these are whole numbers of which one follows
/// from run-time sizes.
inline std::optional<Size> varying_range_length(Graph& graph, const Value& start,
                                                const Value& limit, const Value& step) {
  Sizes numbers;
  for (const Value* value : {&start, &limit, &step}) {
    const std::optional<Sizes> known = graph.sizes_in(*value);
    if (!known || known->size() != 1 || known->front().least() < -max_elements ||
        known->front().most() > max_elements) {
      return std::nullopt;
    }
    numbers.push_back(known->front());
  }
  if (numbers.are_fixed() || numbers[2] == 0) {
    return std::nullopt;
  }
  const int64_t stride = numbers[2].fixed();
  const Size distance = stride > 0 ? numbers[1] - numbers[0] : numbers[0] - numbers[1];
  return ceil_div(graph.size_table().larger_of(distance, 0), std::abs(stride));
}

}  // namespace whet
