#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace whet {

/// Seeded numbers that are the same on every platform, which the standard's distributions are not.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  /// In [0, bound).
  int64_t below(int64_t bound) {
    return static_cast<int64_t>(bits() % static_cast<uint64_t>(bound));
  }
  /// In [low, high].
  int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
  /// In [0, 1).
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }

  template <typename Range>
  auto pick(const Range& options) {
    return options[below(std::ssize(options))];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace whet
