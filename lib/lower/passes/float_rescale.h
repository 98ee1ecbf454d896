// TFLite's rescaling in one or two float multiply-adds, where that can be proved exact.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "whet/workload/index.h"

namespace whet::lowering {

/// A multiplier is a fraction with this many bits after the point.
inline constexpr int multiplier_bits = 31;
/// The sum of two numbers that are smaller than this fits an i32.
inline constexpr int64_t half_of_i32 = int64_t{1} << 30;

/// x * multiplier * 2^(exponent - 31), for x in `inputs`, clamped into `outputs`.
struct RescaleProblem {
  int64_t multiplier = 0;
  int64_t exponent = 0;
  Interval inputs;
  Interval outputs;

  /// If not, all negative results clamp alike and rounding may ignore the sign.
  bool keeps_negatives() const { return outputs.min < 0; }
  auto operator<=>(const RescaleProblem&) const = default;
};

/// truncate(mul_add_toward_zero(x, high, mul_add(x, low, offset))), the offset signed like x where
/// negatives are kept. The other operations may round to nearest, or all toward zero.
struct FloatRescale {
  float high = 0;
  float low = 0;
  float offset = 0;
};

/// Numbers that give the exact result for every input, if any are found. `low` is 0 if it can be.
std::optional<FloatRescale> prove_float_rescale(const RescaleProblem& problem);

}  // namespace whet::lowering
