#include "whet/measure/compare.h"

#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include <fmt/format.h>

#include "whet/support/error.h"
#include "whet/workload/slack.h"

namespace whet {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

double distance_of_integers(Word got, Word expected) {
  const auto [low, high] = std::minmax(got, expected);
  return static_cast<double>(static_cast<uint64_t>(high) - static_cast<uint64_t>(low));
}

double distance_of_floats(double got, double expected, DType type) {
  if (got == expected || (std::isnan(got) && std::isnan(expected))) {
    return 0;
  }
  if (!std::isfinite(got) || !std::isfinite(expected)) {
    return infinity;
  }
  // However close two values are, they may round to different halves.
  const double unavoidable =
      type == DType::F16 ? std::ldexp(1.0, half_step_exponent(static_cast<float>(expected))) : 0;
  const double distance = std::abs(got - expected) - unavoidable;
  return distance < negligible ? 0 : distance;
}

std::string text_of(const Tensor& tensor, int64_t offset) {
  return is_float(tensor.dtype()) ? fmt::to_string(static_cast<float>(tensor.number(offset)))
                                  : fmt::to_string(tensor.word(offset));
}

Shape coordinates_of(int64_t offset, const Shape& shape) {
  Shape coordinates = dense_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    coordinates[axis] = offset / coordinates[axis] % shape[axis];
  }
  return coordinates;
}

/// A bound on the magnitudes of a float tensor's ordinary elements: all but those that stand far
/// above a good part of the rest, with nothing in between.
double ordinary_magnitude(const Tensor& tensor) {
  constexpr int exponents = 255;  // Of finite floats. That of 0 and the subnormal ones is 0.
  constexpr int bias = 127;
  constexpr int fraction_bits = 23;
  constexpr int widest_gap = 10;
  constexpr int64_t good_part = 16;  // A sixteenth.
  std::array<int64_t, exponents + 1> counts{};
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    ++counts[(word_of(static_cast<float>(tensor.number(i))) >> fraction_bits) & exponents];
  }
  const int64_t total = std::reduce(counts.begin() + 1, counts.end() - 1);
  int64_t below = 0;
  for (int exponent = 1, last_seen = 0; exponent < exponents; ++exponent) {
    if (counts[exponent] == 0) {
      continue;
    }
    if (exponent - last_seen > widest_gap && below > 0 && below * good_part >= total) {
      return std::ldexp(2.0, last_seen - bias);
    }
    below += counts[exponent];
    last_seen = exponent;
  }
  return infinity;
}

}  // namespace

double largest_magnitude(const Tensor& tensor) {
  double largest = 0;
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    const double magnitude = std::abs(tensor.number(i));
    if (std::isfinite(magnitude)) {
      largest = std::max(largest, magnitude);
    }
  }
  return largest;
}

Difference compare(const Tensor& got, const Tensor& expected, const Tolerance& tolerance) {
  const DType type = expected.dtype();
  const int64_t count = expected.size();
  ensure(got.dtype() == type && got.size() == count, "tensors of different types are compared");
  if (got.bytes() == expected.bytes()) {
    return {};
  }
  const double unit = is_float(type) ? largest_magnitude(expected) : 1;
  const double share = is_float(type) ? tolerance.share : 0;
  const double ordinary =
      is_float(type) && tolerance.sets_outliers_apart ? ordinary_magnitude(expected) : infinity;
  const auto allowed_at = [&](int64_t i) {
    const double scale = std::abs(expected.number(i)) < ordinary ? std::min(ordinary, unit) : unit;
    return std::max(share * scale, tolerance.slack.empty() ? 0 : tolerance.slack[i]);
  };
  double largest_distance = 0;
  int64_t wrong = 0;
  int64_t first = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double distance = is_float(type)
                                ? distance_of_floats(got.number(i), expected.number(i), type)
                                : distance_of_integers(got.word(i), expected.word(i));
    largest_distance = std::max(largest_distance, distance);
    if (distance > 0 && distance > allowed_at(i) && wrong++ == 0) {
      first = i;
    }
  }
  Difference difference{largest_distance == 0 ? 0 : largest_distance / unit};
  if (wrong > 0) {
    difference.fault = fmt::format("[{}] is {}, expected {} ({} of {} values differ)",
                                   fmt::join(coordinates_of(first, expected.shape()), ", "),
                                   text_of(got, first), text_of(expected, first), wrong, count);
  }
  return difference;
}

}  // namespace whet
