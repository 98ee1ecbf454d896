#include "rules/options.h"

#include <algorithm>
#include <bit>

namespace whet::rules {
namespace {

/// How many times the lowest estimate an option may cost, and still be tried. Empirical.
constexpr double worst_plausible_ratio = 2.5;

}  // namespace

Options from_to(int64_t first, int64_t last) {
  Options numbers{first};
  while (numbers.back() < last) {
    numbers.push_back(numbers.back() + 1);
  }
  return numbers;
}

Options doubling(int64_t first, int64_t last) {
  Options numbers{first};
  while (2 * numbers.back() <= last) {
    numbers.push_back(2 * numbers.back());
  }
  return numbers;
}

Options plausible(const std::vector<double>& costs) {
  const double limit = worst_plausible_ratio * std::ranges::min(costs);
  Options positions = from_to(0, std::ssize(costs) - 1);
  std::erase_if(positions, [&](int64_t position) { return costs[position] > limit; });
  return positions;
}

int64_t power_of_two_above(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

int64_t power_of_two_dividing(int64_t count) {
  return count & -count;
}

}  // namespace whet::rules
