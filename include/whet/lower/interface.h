// How a kernel meets the rest of its model. The plan decides this before any schedule is chosen.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "whet/workload/expr.h"

namespace whet {

/// How a tensor lies in memory if it is not dense: its elements, seen in `shape`, are `strides`
/// apart. What lies in the gaps belongs to other tensors.
struct Layout {
  Shape shape;
  Shape strides;

  /// The elements from the first to the last, gaps included.
  int64_t span() const {
    int64_t last = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      last += (shape[axis] - 1) * strides[axis];
    }
    return last + 1;
  }

  bool operator==(const Layout&) const = default;
};

/// A smaller table of constants is not worth a pointer of its own.
inline constexpr int64_t smallest_shared_table = 1024;

/// Flipping it takes a byte to the other signedness, and moves every value by as much.
inline constexpr int top_bit_of_byte = 0x80;

struct Interface {
  /// Of those inputs, and that output, that are not dense; by the workload's numbers.
  std::map<TensorId, Layout> layouts;
  /// Those of them that are bytes, and lie in memory with their top bit flipped. They are dense.
  std::set<TensorId> flipped;
  /// Whether each table of at least smallest_shared_table bytes is an argument of its own, so that
  /// other kernels can be handed the same copy.
  bool shares_tables = false;
  /// Whether such a table lies the same way under every schedule, so that kernels of the same
  /// weights for other sizes or processors can be handed it too.
  bool has_plain_tables = false;
  /// Whether a layer's one scale is read like a weight, and is not part of the code. Layers that
  /// differ in nothing else then get the same function.
  bool shares_code = false;
};

}  // namespace whet
