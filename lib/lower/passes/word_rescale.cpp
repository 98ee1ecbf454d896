#include "word_rescale.h"

#include <algorithm>
#include <array>

#include "whet/workload/evaluate.h"

namespace whet::lowering {
namespace {

/// With this shift, the high word is the product in halves of the first rounding's unit.
constexpr int64_t bits_for_halves = 2;
/// What a tie of the second rounding is moved by, to round a negative one down.
constexpr int64_t one_unit = 2;

}  // namespace

std::optional<WordRescale> as_word_rescale(const RescaleProblem& problem, int64_t zero_point) {
  const auto& [multiplier, exponent, inputs, outputs] = problem;
  const int64_t left = std::max<int64_t>(exponent, 0);
  const int64_t right = std::max<int64_t>(-exponent, 0);
  const int64_t largest = std::max(-inputs.min, inputs.max) << left;
  if (largest > max_of(DType::I32)) {
    return std::nullopt;
  }
  const int64_t second_half = right > 0 ? int64_t{1} << right : 0;
  WordRescale form{.left = left + bits_for_halves,
                   .multiplier = multiplier,
                   .offset = 1 + second_half + (zero_point << (right + 1)),
                   .tie = right > 0 && problem.keeps_negatives() ? -one_unit : 0,
                   .right = right + 1};
  // The high word is then below 2^30, and so is what is added to it.
  if (largest << bits_for_halves <= max_of(DType::I32) && form.right < multiplier_bits &&
      std::abs(form.offset) + one_unit < half_of_i32) {
    return form;
  }

  // A dead channel has a huge bias and a tiny scale, but only one result.
  const auto result_at = [&](int64_t x) {
    const Word rescaled = apply(Op::Rescale, DType::I32, DType::I32,
                                std::array{x, problem.multiplier, problem.exponent});
    return std::clamp(rescaled, problem.outputs.min, problem.outputs.max);
  };
  if (result_at(inputs.min) != result_at(inputs.max)) {
    return std::nullopt;
  }
  // It keeps the usual shift and tie, so that those need no table.
  const int64_t spare_bits = 2;
  form.multiplier = 0;
  form.offset = ((result_at(inputs.min) + zero_point) << spare_bits) + one_unit;
  form.right = spare_bits;
  return form;
}

}  // namespace whet::lowering
