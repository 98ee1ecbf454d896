// Storing a stage's result in another order, and reading it there.
#pragma once

#include <optional>
#include <vector>

#include "whet/workload/workload.h"

namespace whet::alternatives {

/// Where the elements of a tensor go. Their offsets are numbers with these digits.
struct Reordering {
  struct Digit {
    int64_t extent = 1;
    int64_t old_stride = 1;
    int64_t new_stride = 1;
  };

  std::vector<Digit> digits;

  /// The same element at its new place. Nothing if a subscript cuts across the digits unevenly, or
  /// a gather runs over several.
  std::optional<Access> apply(const Access& access) const;
};

/// The stage with its axes in the order in which the access walks through memory, the spatial ones
/// among themselves and the others too. An axis that it does not walk along keeps its place.
struct Reordered {
  Stage stage;
  std::optional<Reordering> result;  ///< Nothing if the result's elements stay where they are.
};

Reordered reordered_like(const Stage& stage, const Access& access);

}  // namespace whet::alternatives
