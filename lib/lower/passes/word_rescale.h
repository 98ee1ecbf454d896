// TFLite's rescaling with the high word of one product, which is all that a small core's multiplier
// gives in one instruction. Both of its roundings and the zero point become a single offset.
#pragma once

#include <optional>

#include "float_rescale.h"

namespace whet::lowering {

/// (high_word((x << left) * multiplier) + offset + (x < 0 ? tie : 0)) >> right.
struct WordRescale {
  int64_t left = 0;
  int64_t multiplier = 0;
  int64_t offset = 0;
  int64_t tie = 0;
  int64_t right = 0;
};

/// Numbers with which no step wraps, and which give the exact result plus `zero_point` wherever
/// that is among the outputs. Nothing if the inputs are too large for that.
std::optional<WordRescale> as_word_rescale(const RescaleProblem& problem, int64_t zero_point);

}  // namespace whet::lowering
