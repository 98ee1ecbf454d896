#include "minimal_filter.h"

#include <algorithm>
#include <cstdlib>

#include "whet/support/arithmetic.h"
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

// With a stride of 2, the middle tap meets only the odd elements, which are left as they are. The
// outer taps are a window of two over the even ones.
Line input_for_two_strided(const Line& d) {
  return {d[0] - d[2], d[1], d[2], d[3], d[4] - d[2]};
}

Line output_for_two_strided(const Line& m) {
  return {m[0] + m[1] + m[2], m[2] + m[3] + m[4]};
}

// The even elements' polynomials are evaluated at 0, 1, -1, 2 and infinity.
Line input_for_four_strided(const Line& d) {
  const Expr wide = d[6] - d[2];
  const Expr narrow = d[6] - d[4];
  return {add_times(wide, 2, d[0] - d[4]),
          d[1],
          add_times(narrow, -2, d[2]),
          d[3],
          add_times(narrow, 2, d[2] - d[4]),
          d[5],
          wide,
          d[7],
          add_times(d[8] - d[4], -2, wide)};
}

Line output_for_four_strided(const Line& m) {
  const Expr even = m[2] + m[4];
  const Expr odd = m[2] - m[4];
  return {m[0] + m[1] + even + m[6], add_times(odd + m[3], 2, m[6]),
          add_times(even + m[5], 4, m[6]), add_times(odd + m[7], 8, m[6]) + m[8]};
}

Line unchanged(const Line& line) {
  return line;
}

/// The taps of a square piece of a window, by row and column.
using Piece = std::array<std::array<double, window_taps>, window_taps>;

/// Of window `number` out of `count`, with its corner at the given taps.
Piece piece_of(const Tensor& windows, int64_t number, int64_t count, int64_t top, int64_t left) {
  const int64_t height = windows.shape()[0];
  const int64_t width = windows.shape()[1];
  Piece piece{};
  for (int64_t y = top; y < std::min(top + window_taps, height); ++y) {
    for (int64_t x = left; x < std::min(left + window_taps, width); ++x) {
      piece[y - top][x - left] = windows.number((((y * width) + x) * count) + number);
    }
  }
  return piece;
}

}  // namespace

int64_t MinimalFilter::growth() const {
  int64_t most = 0;
  for (const auto& [left, centre, right] : weights) {
    most = std::max<int64_t>(most, std::abs(left) + std::abs(centre) + std::abs(right));
  }
  return most;
}

Tensor transform_weights(const MinimalFilter& down, const MinimalFilter& across,
                         const Tensor& windows, const Deadline& deadline) {
  const bool is_real = windows.dtype() == DType::F32;
  const double factor = is_real ? 1.0 / static_cast<double>(down.scale * across.scale) : 1;
  const Shape& shape = windows.shape();
  const int64_t count = windows.size() / (shape[0] * shape[1]);
  const int64_t pieces_across = ceil_div(shape[1], across.taps);
  const int64_t pieces = ceil_div(shape[0], down.taps) * pieces_across * count;
  const TensorType type{is_real ? DType::F32 : DType::I16, {down.span(), across.span(), pieces}};
  std::string bytes = zero_bytes(type.bytes(), deadline);
  for (int64_t i = 0; i < pieces; ++i) {
    deadline.enforce_in_round(i);
    const Piece piece = piece_of(windows, i % count, count, i / count / pieces_across * down.taps,
                                 i / count % pieces_across * across.taps);
    int64_t place = i;
    for (const auto& [top, middle, bottom] : down.weights) {
      std::array<double, window_taps> row{};
      for (int64_t x = 0; x < window_taps; ++x) {
        row[x] = (top * piece[0][x]) + (middle * piece[1][x]) + (bottom * piece[2][x]);
      }
      for (const auto& [left, centre, right] : across.weights) {
        const double sum = factor * ((left * row[0]) + (centre * row[1]) + (right * row[2]));
        write_word(bytes.data(), type.dtype, place,
                   is_real ? word_of(static_cast<float>(sum)) : static_cast<Word>(sum));
        place += pieces;
      }
    }
  }
  return {type, std::move(bytes)};
}

const MinimalFilter& identity_filter() {
  static const MinimalFilter filter{1, 1, 1, {{1, 0, 0}}, unchanged, unchanged, 1};
  return filter;
}

const MinimalFilter& minimal_filter(int64_t tile, int64_t stride) {
  static const std::vector<MinimalFilter> filters{
      {2, 1, 2, {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}}, input_for_two, output_for_two},
      {4,
       1,
       24,
       {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 6}},
       input_for_four,
       output_for_four},
      {2,
       2,
       1,
       {{1, 0, 0}, {0, 1, 0}, {1, 0, 1}, {0, 1, 0}, {0, 0, 1}},
       input_for_two_strided,
       output_for_two_strided},
      {4,
       2,
       6,
       {{3, 0, 0},
        {0, 6, 0},
        {-3, 0, -3},
        {0, 6, 0},
        {-1, 0, 1},
        {0, 6, 0},
        {1, 0, 2},
        {0, 6, 0},
        {0, 0, 6}},
       input_for_four_strided,
       output_for_four_strided}};
  const auto found = std::ranges::find_if(filters, [&](const MinimalFilter& filter) {
    return filter.tile == tile && filter.stride == stride;
  });
  if (found == filters.end()) {
    throw UserError("the tile is {}, but must be 2 or 4", tile);
  }
  return *found;
}

}  // namespace whet
