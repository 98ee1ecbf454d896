#include "plots.h"

#include <algorithm>
#include <cmath>

#include "whet/report/units.h"

namespace whet::report {
namespace {

constexpr double page_width = 960;

/// Takes the values from `low` to `high` to the pixels from `from` to `to`.
struct Axis {
  double low = 0;
  double high = 1;
  double from = 0;
  double to = 1;
  bool logarithmic = false;

  double operator()(double value) const {
    const double share =
        logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
    return from + (share * (to - from));
  }

  /// 1, 2 and 5 times the powers of ten; or only the powers, if those would be many.
  std::vector<double> round_values() const {
    std::vector<double> values;
    for (int power = static_cast<int>(std::floor(std::log10(low))); std::pow(10, power) <= high;
         ++power) {
      for (const int digit : {1, 2, 5}) {
        const double value = digit * std::pow(10, power);
        if (value >= low && value <= high && (digit == 1 || high / low < 2000)) {
          values.push_back(value);
        }
      }
    }
    return values;
  }
};

Markup plot(std::string_view kind, std::string_view title, Point size, const Markup& content) {
  return html("<svg class='{}' viewBox='0 0 {} {}' role='img' aria-label='{}'>\n{}</svg>\n", kind,
              size.x, size.y, title, content);
}

Markup text(std::string_view style, Point place, std::string_view words) {
  return html("<text class='{}' x='{:.1f}' y='{:.1f}'>{}</text>\n", style, place.x, place.y, words);
}

Markup line(std::string_view style, Point from, Point to) {
  return html("<path class='{}' d='M{:.1f} {:.1f}L{:.1f} {:.1f}'/>\n", style, from.x, from.y, to.x,
              to.y);
}

Markup circle(Point centre, double radius, std::string_view details) {
  return html("<circle cx='{:.1f}' cy='{:.1f}' r='{:.1f}'><title>{}</title></circle>\n", centre.x,
              centre.y, radius, details);
}

Markup grid(const Axis& x, const Axis& y) {
  Markup content;
  for (const double value : x.round_values()) {
    content += line("grid", {x(value), y.from}, {x(value), y.to});
    content += text("faint middle", {x(value), y.from + 14}, fmt::format("{:g}", value));
  }
  for (const double value : y.round_values()) {
    content += line("grid", {x.from, y(value)}, {x.to, y(value)});
    content += text("faint end", {x.from - 6, y(value)}, fmt::format("{:g}", value));
  }
  return content;
}

/// The highest flat roof cuts off the sloping ones.
Markup roof_lines(std::span<const Roof> roofs, const Axis& x, const Axis& y) {
  double top = 0;
  for (const Roof& roof : roofs) {
    top = roof.slopes ? top : std::max(top, roof.height);
  }
  Markup content;
  // No task can be in the top left corner. Labels go side by side, as roofs may be equally high.
  double label_start = x.from + 4;
  for (const auto& [label, height, slopes] : roofs) {
    if (!slopes) {
      content += line("roof", {x.from, y(height)}, {x.to, y(height)});
      content += text("label", {label_start, y(height) - 10}, label);
      label_start += 120;
      continue;
    }
    const double start = std::clamp(y.low / height, x.low, x.high);
    const double end = std::clamp((top > 0 ? top : y.high) / height, x.low, x.high);
    const Point from{x(start), y(start * height)};
    const Point to{x(end), y(end * height)};
    content += line("roof", from, to);
    content += html("<g transform='translate({:.1f} {:.1f}) rotate({:.1f})'>{}</g>", to.x, to.y,
                    std::atan2(to.y - from.y, to.x - from.x) * 180 / M_PI,
                    text("label end", {-70, -9}, label));
  }
  return content;
}

/// The largest dots are labelled, unless that would write over another label.
Markup labelled_dots(std::vector<Dot> dots, const Axis& x, const Axis& y) {
  constexpr size_t most_labels = 10;
  constexpr Point label_size{100, 30};
  std::ranges::stable_sort(dots, std::greater(), &Dot::share);
  Markup circles;
  Markup labels;
  std::vector<Point> taken;
  for (const Dot& dot : dots) {
    const Point centre{x(dot.place.x), y(dot.place.y)};
    const double radius = 3 + (12 * std::sqrt(dot.share));
    circles += circle(centre, radius, dot.details);
    if (taken.size() < most_labels && std::ranges::none_of(taken, [&](Point other) {
          return std::abs(other.x - centre.x) < label_size.x &&
                 std::abs(other.y - centre.y) < label_size.y;
        })) {
      taken.push_back(centre);
      labels += text("label", {centre.x + radius + 4, centre.y}, dot.label);
    }
  }
  return circles += labels;
}

}  // namespace

Markup bar_plot(std::string_view title, std::span<const BarPair> pairs) {
  constexpr double row_height = 26;
  constexpr double bar_height = 9;
  constexpr double letter_width = 7.5;
  constexpr size_t longest_label = 40;
  Axis x{.high = 1e-9, .to = page_width - 220};
  for (const auto& [label, before, after] : pairs) {
    x.high = std::max({x.high, before, after});
    x.from = std::max(
        x.from, 12 + (letter_width * static_cast<double>(std::min(label.size(), longest_label))));
  }
  Markup content;
  double y = row_height / 2;
  const auto bar = [&](std::string_view style, double top, double time) {
    return html("<rect class='{}' x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{}'/>\n", style,
                x.from, top, std::max(1.0, x(time) - x.from), bar_height);
  };
  for (const auto& [label, before, after] : pairs) {
    content += text("end", {x.from - 8, y}, shorten(label, longest_label));
    content += bar("before", y - bar_height, before);
    content += bar("after", y, after);
    content += text("faint", {x(std::max(before, after)) + 8, y},
                    fmt::format("{} → {}, {}", format_latency(before), format_latency(after),
                                format_speed_up(before / after)));
    y += row_height;
  }
  return plot("bars", title, {page_width, y - (row_height / 2)}, content);
}

Markup descent_plot(std::string_view title, std::span<const Point> steps, Point verdict) {
  constexpr Point size{300, 150};
  const double slowest = std::max(steps.front().y, verdict.y);
  const double fastest = std::min(steps.back().y, verdict.y);
  const Axis x{0, std::max({steps.back().x, verdict.x, 1e-3}), 62, size.x - 10};
  // A gain within the noise must not fill the plot.
  const Axis y{std::min(fastest, 0.8 * slowest), slowest, size.y - 28, 32};

  Markup content = text("heading", {x.from, 12}, title);
  for (const double time : {y.low, y.high}) {
    content += line("grid", {x.from, y(time)}, {x.to, y(time)});
    content += text("faint end", {x.from - 6, y(time)}, format_latency(time));
  }
  content += text("faint", {x.from, y.from + 15}, "0");
  content += text("faint end", {x.to, y.from + 15}, format_duration(x.high));
  Markup path = html("M{:.1f} {:.1f}", x.from, y(steps.front().y));
  for (const Point& step : steps) {
    path += html("H{:.1f}V{:.1f}", x(step.x), y(step.y));
  }
  content += html("<path class='descent' d='{}H{:.1f}'/>\n", path, x.to);
  content += circle({x(verdict.x), y(verdict.y)}, 4, format_latency(verdict.y));
  return plot("curve", title, size, content);
}

Markup frontier_plot(std::string_view title, std::span<const Dot> dots) {
  constexpr Point size{300, 150};
  const Point smallest = dots.front().place;
  const Point quickest = dots.back().place;
  // A small difference must not fill the plot.
  const Axis x{std::min(smallest.x, 0.9 * quickest.x), std::max(quickest.x, 1.0), 70, size.x - 10};
  const Axis y{quickest.y, std::max({smallest.y, 1.1 * quickest.y, 1e-9}), size.y - 28, 32};

  Markup content = text("heading", {x.from, 12}, title);
  for (const double time : {y.low, y.high}) {
    content += line("grid", {x.from, y(time)}, {x.to, y(time)});
    content += text("faint end", {x.from - 8, y(time)}, format_latency(time));
  }
  content += text("faint", {x.from, y.from + 15}, format_bytes(std::llround(x.low)));
  content += text("faint end", {x.to, y.from + 15}, format_bytes(std::llround(x.high)));
  Markup path = html("M{:.1f} {:.1f}", x(smallest.x), y(smallest.y));
  Markup circles;
  for (const Dot& dot : dots) {
    path += html("H{:.1f}V{:.1f}", x(dot.place.x), y(dot.place.y));
    circles += circle({x(dot.place.x), y(dot.place.y)}, 4, dot.details);
  }
  content += html("<path class='descent' d='{}'/>\n{}", path, circles);
  return plot("curve", title, size, content);
}

Markup patch_plot(std::string_view title, std::span<const Patch> patches) {
  constexpr Point size{page_width, 280};
  Axis x{0, 1, 70, size.x - 8};
  Axis y{0, 1, size.y - 28, 10};
  for (const Patch& patch : patches) {
    x.high = std::max(x.high, patch.to.x);
    y.high = std::max(y.high, patch.to.y);
  }
  Markup content;
  for (const double bytes : {y.low, y.high / 2, y.high}) {
    content += line("grid", {x.from, y(bytes)}, {x.to, y(bytes)});
    content += text("faint end", {x.from - 8, y(bytes)}, format_bytes(std::llround(bytes)));
  }
  content += text("faint", {x.from, y.from + 15}, "step 0");
  content += text("faint end", {x.to, y.from + 15}, fmt::format("step {:.0f}", x.high - 1));
  for (const auto& [from, to, is_faint, details] : patches) {
    content += html(
        "<rect class='patch {}' x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}'>"
        "<title>{}</title></rect>\n",
        is_faint ? "before" : "after", x(from.x), y(to.y), x(to.x) - x(from.x), y(from.y) - y(to.y),
        details);
  }
  return plot("patches", title, size, content);
}

Markup roofline_plot(std::span<const Dot> dots, std::span<const Roof> roofs) {
  constexpr Point size{page_width, 460};
  const Point first = dots.front().place;
  Axis x{first.x / 2, first.x * 3, 64, size.x - 8, true};
  Axis y{first.y / 2, first.y * 2, size.y - 44, 8, true};
  const auto include = [](Axis& axis, double value, double margin) {
    axis.low = std::min(axis.low, value / margin);
    axis.high = std::max(axis.high, value * margin);
  };
  for (const Dot& dot : dots) {
    include(x, dot.place.x, 2);
    include(y, dot.place.y, 1.5);
  }
  for (const Roof& flat : roofs) {
    for (const Roof& sloping : roofs) {
      if (!flat.slopes && sloping.slopes) {
        include(x, flat.height / sloping.height, 2.5);
        include(y, flat.height, 1.6);
      }
    }
  }
  Markup content = grid(x, y);
  content += roof_lines(roofs, x, y);
  content += labelled_dots({dots.begin(), dots.end()}, x, y);
  content += text("middle", {(x.from + x.to) / 2, size.y - 10}, "operations a byte");
  content += html("<g transform='translate(12 {}) rotate(-90)'>{}</g>", (y.from + y.to) / 2,
                  text("middle", {}, "GOP/s"));
  return plot("roofline", "Roofline", size, content);
}

}  // namespace whet::report
