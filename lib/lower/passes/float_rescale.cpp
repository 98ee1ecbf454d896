// Both the reference and the float form rise with x. So they agree everywhere if they agree at the
// ends of the range and on either side of each of the reference's at most 255 jumps.
#include "passes/float_rescale.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

#include "whet/workload/evaluate.h"

namespace whet::lowering {
namespace {

/// Where rounding spoils the ideal number, a float near it may do. In units in the last place.
constexpr std::array nudges{0, -1, 1, -2, 2, -3, 3, -4, 4};
/// Bounds the memory that each thread spends on remembering.
constexpr size_t most_proofs_kept = 1 << 16;

int64_t exact(const RescaleProblem& problem, int64_t x) {
  const Word result = apply(Op::Rescale, DType::I32, DType::I32,
                            std::array{x, problem.multiplier, problem.exponent});
  return std::clamp(result, problem.outputs.min, problem.outputs.max);
}

float mul_add_toward_zero(float a, float b, float c) {
  const std::array operands{word_of(a), word_of(b), word_of(c)};
  return float_of(apply(Op::MulAddTowardZero, DType::F32, DType::F32, operands));
}

/// If `all_toward_zero`, the operations before the last round that way too.
int64_t in_floats(const RescaleProblem& problem, const FloatRescale& form, int64_t x,
                  bool all_toward_zero) {
  auto real = static_cast<float>(x);
  if (all_toward_zero && std::abs(static_cast<int64_t>(real)) > std::abs(x)) {
    real = std::nextafter(real, 0.0F);
  }
  const float offset = problem.keeps_negatives() ? std::copysign(form.offset, real) : form.offset;
  const float fraction = all_toward_zero ? mul_add_toward_zero(real, form.low, offset)
                                         : std::fma(real, form.low, offset);
  const float result = mul_add_toward_zero(real, form.high, fraction);
  return std::clamp(static_cast<int64_t>(result), problem.outputs.min, problem.outputs.max);
}

/// The ends of the inputs, and the inputs before and after each jump of the result.
std::vector<int64_t> witnesses(const RescaleProblem& problem, double scale, double offset) {
  const auto [first, last] = problem.inputs;
  std::vector<int64_t> inputs{first, last};
  const int64_t top = exact(problem, last);
  for (int64_t level = exact(problem, first) + 1; level <= top; ++level) {
    // Real arithmetic says about where the level is reached, and the reference says exactly.
    const double edge = static_cast<double>(level) - (level > 0 ? offset : 1 - offset);
    int64_t x = std::clamp(static_cast<int64_t>(edge / scale), first + 1, last);
    while (exact(problem, x) < level) {
      ++x;
    }
    while (exact(problem, x - 1) >= level) {
      --x;
    }
    inputs.insert(inputs.end(), {x - 1, x});
  }
  return inputs;
}

/// The middle of the offsets with which one multiply-add by `high` is right at all the inputs. If
/// there are none, it is a number that fails.
float offset_for(const RescaleProblem& problem, float high, std::span<const int64_t> inputs) {
  double least = 0;
  double most = 1;
  for (const int64_t x : inputs) {
    // The magnitude of the result is that of the product plus the offset, truncated.
    const int64_t level = exact(problem, x);
    const int64_t sign = problem.keeps_negatives() && x < 0 ? -1 : 1;
    const double gap = static_cast<double>(sign * level) - (static_cast<double>(sign * x) * high);
    const bool is_lowest = level == problem.outputs.min;
    const bool is_highest = level == problem.outputs.max;
    if (!(sign > 0 ? is_lowest : is_highest)) {
      least = std::max(least, gap);
    }
    if (!(sign > 0 ? is_highest : is_lowest)) {
      most = std::min(most, gap + 1);
    }
  }
  return static_cast<float>(std::clamp((least + most) / 2, 0.0, 1.0));
}

std::optional<FloatRescale> search(const RescaleProblem& problem) {
  const auto exponent = static_cast<int>(problem.exponent);
  const double scale =
      std::ldexp(static_cast<double>(problem.multiplier), exponent - multiplier_bits);
  const auto reach = static_cast<double>(std::max(-problem.inputs.min, problem.inputs.max));
  // The left shift must not wrap, and the result must fit an i32.
  if (problem.multiplier < 0 || std::abs(exponent) > multiplier_bits ||
      (exponent > 0 ? std::ldexp(reach, exponent) : reach * scale) >=
          static_cast<double>(half_of_i32)) {
    return std::nullopt;
  }
  FloatRescale form{.high = static_cast<float>(scale)};
  if (form.high > scale) {
    form.high = std::nextafter(form.high, 0.0F);
  }
  form.low = static_cast<float>(scale - form.high);  // Never negative, which keeps the form rising.

  // Adding a half turns truncation into rounding. With a shift to the right the reference rounds
  // twice, and its first rounding adds half a unit of the value before the shift.
  const double offset = exponent < 0 ? 0.5 + std::ldexp(0.5, exponent) : 0.5;
  const std::vector<int64_t> inputs = witnesses(problem, scale, offset);
  const auto is_exact = [&](const FloatRescale& tried) {
    return std::ranges::all_of(inputs, [&](int64_t x) {
      const int64_t wanted = exact(problem, x);
      return in_floats(problem, tried, x, /*all_toward_zero=*/false) == wanted &&
             in_floats(problem, tried, x, /*all_toward_zero=*/true) == wanted;
    });
  };
  // Only 255 jumps must fall between the right integers, and one float is mostly fine enough.
  for (const int nudge : nudges) {
    const float high = float_of(std::max<Word>(word_of(static_cast<float>(scale)) + nudge, 0));
    const FloatRescale single{.high = high, .offset = offset_for(problem, high, inputs)};
    if (is_exact(single)) {
      return single;
    }
  }
  for (const int nudge : nudges) {
    form.offset = float_of(word_of(static_cast<float>(offset)) + nudge);
    if (is_exact(form)) {
      return form;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<FloatRescale> prove_float_rescale(const RescaleProblem& problem) {
  // Every candidate of a task asks about the same channels.
  thread_local std::map<RescaleProblem, std::optional<FloatRescale>> proofs;
  if (proofs.size() == most_proofs_kept) {
    proofs.clear();
  }
  const auto [place, is_new] = proofs.try_emplace(problem);
  if (is_new) {
    place->second = search(problem);
  }
  return place->second;
}

}  // namespace whet::lowering
