// What a model may not exceed, besides max_rank and max_elements. docs/models.md states these.
#pragma once

#include <cstdint>
#include <string_view>

#include "whet/support/error.h"
#include "whet/support/tensor.h"

namespace whet {

inline constexpr int64_t max_model_bytes = int64_t{1} << 32;
inline constexpr int64_t max_nodes = 200'000;
inline constexpr int64_t max_tensors = 1'000'000;
inline constexpr int64_t max_ports = 10'000;  ///< Inputs, and outputs.
/// Of one TFLite variable.
inline constexpr int64_t max_state_bytes = int64_t{1} << 28;
/// Loops, branches and functions, one inside another.
inline constexpr int64_t max_subgraph_nesting = 32;
inline constexpr int64_t max_description_bytes = int64_t{1} << 26;
inline constexpr int64_t max_description_nesting = 32;
/// Over all the weights of a description.
inline constexpr int64_t max_seeded_elements = int64_t{1} << 29;

/// `things` is a plural, as "operators".
inline void check_limit(uint64_t count, int64_t limit, std::string_view things) {
  if (count > static_cast<uint64_t>(limit)) {
    throw UserError("{} {} are more than the limit of {}", count, things, limit);
  }
}

/// Throws UserError for too many dimensions or elements, or a negative size.
inline void check_shape(const Shape& shape) {
  check_limit(shape.size(), max_rank, "dimensions");
  element_count(shape);
}

}  // namespace whet
