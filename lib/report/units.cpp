#include "whet/report/units.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include <fmt/core.h>

namespace whet {
namespace {

/// Takes the first of `units`, each `step` times the last, in which the value has three digits.
std::string format_scaled(double value, double step, std::span<const std::string_view> units) {
  while (units.size() > 1 && std::round(value) >= 1000) {
    value /= step;
    units = units.subspan(1);
  }
  return fmt::format("{} {}", format_number(value), units.front());
}

}  // namespace

std::string format_number(double value) {
  if (value == 0 || !std::isfinite(value)) {
    return fmt::format("{}", value);
  }
  // Printing finds the exponent after rounding, which takes 9.996 to 10.0.
  const std::string scientific = fmt::format("{:.2e}", value);
  const int exponent = std::stoi(scientific.substr(scientific.find('e') + 1));
  return fmt::format("{:.{}f}", value, std::clamp(2 - exponent, 0, 9));
}

std::string format_latency(double microseconds) {
  constexpr std::array<std::string_view, 4> units{"ns", "us", "ms", "s"};
  return format_scaled(microseconds * 1000, 1000, units);
}

std::string format_speed_up(double factor) {
  return fmt::format("{:.2f}x", factor);
}

std::string format_change(double ratio) {
  return fmt::format("{:+.1f}%", 100 * (ratio - 1));
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) {
    return fmt::format("{:.1f}s", seconds);
  }
  const int64_t whole = std::llround(seconds);
  if (whole < 60) {
    return fmt::format("{}s", whole);
  }
  if (whole < 3600) {
    return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  }
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string format_bytes(int64_t bytes) {
  constexpr std::array<std::string_view, 4> units{"B", "KiB", "MiB", "GiB"};
  return bytes < 1000 ? fmt::format("{} B", bytes)
                      : format_scaled(static_cast<double>(bytes), 1024, units);
}

std::string format_count(int64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (auto position = std::ssize(digits) - 3; position > 0; position -= 3) {
    digits.insert(position, 1, ',');
  }
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

}  // namespace whet
