// Plots as inline SVG. They know nothing of models; the page's style sheet gives their colours.
#pragma once

#include <span>
#include <string>

#include "markup.h"

namespace whet::report {

struct Point {
  double x = 0;
  double y = 0;
};

/// Two times, in microseconds.
struct BarPair {
  std::string label;
  double before = 0;
  double after = 0;
};

Markup bar_plot(std::string_view title, std::span<const BarPair> pairs);

/// Microseconds, which fall in `steps`, against seconds. There is at least one step.
Markup descent_plot(std::string_view title, std::span<const Point> steps, Point verdict);

struct Dot {
  Point place;
  double share = 0;  ///< Of the whole, which gives its size.
  std::string label;
  std::string details;  ///< Shown under the pointer.
};

/// Microseconds against bytes. The dots go to the right and down, and there is at least one.
Markup frontier_plot(std::string_view title, std::span<const Dot> dots);

/// A rectangle, from one corner to the other.
struct Patch {
  Point from;
  Point to;
  bool is_faint = false;
  std::string details;  ///< Shown under the pointer.
};

/// Bytes against steps, both from 0.
Markup patch_plot(std::string_view title, std::span<const Patch> patches);

/// The line y = `height` or, if it `slopes`, y = `height` * x.
struct Roof {
  std::string label;
  double height = 0;
  bool slopes = false;
};

/// Operations a nanosecond against operations a byte, on logarithmic axes. There is at least one
/// dot, and all numbers are positive.
Markup roofline_plot(std::span<const Dot> dots, std::span<const Roof> roofs);

}  // namespace whet::report
