// Arithmetic for the options of a decision, and for the answer that a rule prefers.
#pragma once

#include <cstdint>
#include <vector>

namespace whet::rules {

using Options = std::vector<int64_t>;

/// first, first + 1, ... last; and `first` in any case.
Options from_to(int64_t first, int64_t last);
/// first, 2 * first, ... up to last; and `first` in any case.
Options doubling(int64_t first, int64_t last);
/// The positions of those estimated `costs` that are near enough to the lowest to be worth a trial.
Options plausible(const std::vector<double>& costs);

/// The least that is no less than `count`.
int64_t power_of_two_above(int64_t count);
/// The greatest that divides `count`.
int64_t power_of_two_dividing(int64_t count);

// Data stays in a processor's cache only if it leaves room for whatever else passes through. Both
// fractions are empirical, and so is the choice between them.

constexpr int64_t major_share(int64_t cache_bytes) {
  return cache_bytes / 2;
}

constexpr int64_t minor_share(int64_t cache_bytes) {
  return cache_bytes / 4;
}

}  // namespace whet::rules
