#include "minimal_filter.h"

#include <algorithm>
#include <cstdlib>

#include "whet/support/error.h"
#include "whet/support/rope.h"

namespace whet {
namespace {

/// a + factor * b
Expr add_times(const Expr& a, double factor, const Expr& b) {
  return a->type == DType::F32 ? make(Op::MulAdd, {b, literal(a->type, factor), a})
                               : a + (b * factor);
}

// The polynomials are evaluated at 0, 1, -1 and infinity.
Line input_for_two(const Line& d) {
  return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
}

Line output_for_two(const Line& m) {
  return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
}

// Here also at 2 and -2.
Line input_for_four(const Line& d) {
  const Expr even = add_times(d[4], -4, d[2]);
  const Expr odd = add_times(d[3], -4, d[1]);
  const Expr far_even = d[4] - d[2];
  const Expr far_odd = d[3] - d[1];
  return {add_times(far_even, 4, d[0] - d[2]),
          even + odd,
          even - odd,
          add_times(far_even, 2, far_odd),
          add_times(far_even, -2, far_odd),
          add_times(d[5] - d[3], -4, far_odd)};
}

Line output_for_four(const Line& m) {
  const Expr even = m[1] + m[2];
  const Expr odd = m[1] - m[2];
  const Expr far_even = m[3] + m[4];
  const Expr far_odd = m[3] - m[4];
  // A factor of 4 is here and not in the weights, which would overflow i16.
  return {m[0] + even + far_even, add_times(odd, 2, far_odd), add_times(even, 4, far_even),
          add_times(add_times(odd, 8, far_odd), 4, m[5])};
}

}  // namespace

int64_t MinimalFilter::growth() const {
  int64_t most = 0;
  for (const auto& [left, centre, right] : weights) {
    most = std::max<int64_t>(most, std::abs(left) + std::abs(centre) + std::abs(right));
  }
  return most * most;
}

Tensor MinimalFilter::transform_weights(const Tensor& taps, const Deadline& deadline) const {
  const bool is_real = taps.dtype() == DType::F32;
  const double factor = is_real ? 1.0 / static_cast<double>(scale * scale) : 1;
  const int64_t count = taps.size() / window_area;
  TensorType type{is_real ? DType::F32 : DType::I16, taps.shape()};
  type.shape[0] = type.shape[1] = span();
  std::string bytes = zero_bytes(type.bytes(), deadline);
  for (int64_t i = 0; i < count; ++i) {
    deadline.enforce_in_round(i);
    std::array<double, window_area> window{};
    for (int64_t tap = 0; tap < window_area; ++tap) {
      window[tap] = factor * taps.number((tap * count) + i);
    }
    int64_t place = i;
    for (const auto& [top, middle, bottom] : weights) {
      std::array<double, window_taps> row{};
      for (int64_t x = 0; x < window_taps; ++x) {
        row[x] = (top * window[x]) + (middle * window[window_taps + x]) +
                 (bottom * window[(2 * window_taps) + x]);
      }
      for (const auto& [left, centre, right] : weights) {
        const double sum = (left * row[0]) + (centre * row[1]) + (right * row[2]);
        write_word(bytes.data(), type.dtype, place,
                   is_real ? word_of(static_cast<float>(sum)) : static_cast<Word>(sum));
        place += count;
      }
    }
  }
  return {type, std::move(bytes)};
}

const MinimalFilter& minimal_filter(int64_t tile) {
  static const MinimalFilter two{
      2, 2, {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}}, input_for_two, output_for_two};
  static const MinimalFilter four{
      4,
      24,
      {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 6}},
      input_for_four,
      output_for_four};
  if (tile != two.tile && tile != four.tile) {
    throw UserError("the tile is {}, but must be 2 or 4", tile);
  }
  return tile == two.tile ? two : four;
}

}  // namespace whet
