#include "compare.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "channel.h"
#include "whet/support/half.h"

namespace whet::worker {
namespace {

/// The share of a tensor's largest magnitude by which a float may be off.
constexpr float tolerance = 1e-4F;

struct Half {
  uint16_t bits = 0;

  operator float() const { return float_of_half(bits); }
};

template <typename Element>
Element element_at(std::string_view bytes, size_t offset) {
  Element element{};
  std::memcpy(&element, &bytes[offset * sizeof(Element)], sizeof(Element));
  return element;
}

template <typename Number>
std::string text_of(Number number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), +number).ptr};
}

std::string coordinates_of(int64_t offset, const std::vector<int64_t>& shape) {
  std::string text;
  for (size_t axis = shape.size(); axis-- > 0;) {
    text.insert(0, (axis > 0 ? ", " : "") + text_of(offset % shape[axis]));
    offset /= shape[axis];
  }
  return "[" + text + "]";
}

template <typename Element, typename Agree = std::equal_to<Element>>
std::optional<std::string> compare(const Operand& output, std::string_view got, Agree agree = {}) {
  const size_t count = got.size() / sizeof(Element);
  size_t wrong = 0;
  size_t first = 0;
  for (size_t i = 0; i < count; ++i) {
    const bool is_gap = !output.gaps.empty() && output.gaps[i] != 0;
    if (!is_gap && !agree(element_at<Element>(got, i), element_at<Element>(output.values, i))) {
      first = wrong == 0 ? i : first;
      ++wrong;
    }
  }
  if (wrong == 0) {
    return std::nullopt;
  }
  return coordinates_of(first, output.array.shape) + " is " +
         text_of(element_at<Element>(got, first)) + ", expected " +
         text_of(element_at<Element>(output.values, first)) + " (" + text_of(wrong) + " of " +
         text_of(count) + " values differ)";
}

template <typename Float>
std::optional<std::string> compare_floats(const Operand& output, std::string_view got) {
  float largest = 0;
  for (size_t i = 0; i < got.size() / sizeof(Float); ++i) {
    const float magnitude = std::fabs(+element_at<Float>(output.values, i));
    if (magnitude > largest && std::isfinite(magnitude)) {
      largest = magnitude;
    }
  }
  return compare<Float>(output, got, [allowed = tolerance * largest](float value, float expected) {
    // However close two values are, they may round to different halves.
    const bool is_rounded = std::is_same_v<Float, Half> && std::isfinite(expected);
    const float step = is_rounded ? std::ldexp(1.0F, half_step_exponent(expected)) : 0;
    return std::abs(value - expected) <= allowed + step || value == expected ||
           (std::isnan(value) && std::isnan(expected));
  });
}

template <typename Signed>
std::optional<std::string> compare_integers(const Operand& output, std::string_view got) {
  return output.array.kind == protocol::Array::Kind::Signed
             ? compare<Signed>(output, got)
             : compare<std::make_unsigned_t<Signed>>(output, got);
}

/// "[2, 5] is 3, expected 4 (7 of 64 values differ)", unless `got` is right for `output`.
std::optional<std::string> describe_difference(const Operand& output, std::string_view got) {
  if (got == output.values) {
    return std::nullopt;
  }
  if (output.array.kind == protocol::Array::Kind::Float) {
    return output.array.element_bytes == sizeof(Half) ? compare_floats<Half>(output, got)
                                                      : compare_floats<float>(output, got);
  }
  switch (output.array.element_bytes) {
    case 1: return compare_integers<int8_t>(output, got);
    case 2: return compare_integers<int16_t>(output, got);
    case 4: return compare_integers<int32_t>(output, got);
    default: return compare_integers<int64_t>(output, got);
  }
}

}  // namespace

void require_expected(const LoadedJob& job, const Kernel& kernel, size_t number,
                      std::string_view got) {
  if (const auto difference = describe_difference(job.outputs[number], got)) {
    fail(kernel.position, Fault::Cause::Wrong,
         "output " + std::to_string(number) + " " + *difference);
  }
}

}  // namespace whet::worker
