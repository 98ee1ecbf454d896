#include "memory_section.h"

#include "plots.h"
#include "whet/report/units.h"

namespace whet::report {
namespace {

/// The plans that no smaller one is as quick as, from the smallest on.
Markup frontier_of(std::string_view title, std::span<const TradeOff> plans,
                   int64_t Footprint::* bytes, std::string_view flag) {
  std::vector<Point> points;
  for (const TradeOff& plan : plans) {
    points.push_back({static_cast<double>(plan.footprint.*bytes), plan.us});
  }
  std::ranges::sort(points, {}, [](Point point) { return std::pair(point.x, point.y); });
  std::vector<Dot> dots;
  for (const Point& point : points) {
    if (dots.empty() || point.y < dots.back().place.y) {
      dots.push_back(
          {.place = point,
           .details = fmt::format("{} {:.0f}: {}", flag, point.x, format_latency(point.y))});
    }
  }
  return frontier_plot(title, dots);
}

Markup map_of(const Plan& plan) {
  std::vector<Patch> patches;
  for (const Plan::Buffer& buffer : plan.buffers) {
    const auto& [bytes, first, last] = buffer.lifetime;
    const bool is_scratch = buffer.kind == Plan::Buffer::Kind::Scratch;
    if (buffer.is_in_workspace() && bytes > 0) {
      patches.push_back(
          {.from = {static_cast<double>(first), static_cast<double>(buffer.offset)},
           .to = {static_cast<double>(last + 1), static_cast<double>(buffer.offset + bytes)},
           .is_faint = is_scratch,
           .details = fmt::format("{} of {}: {} bytes", is_scratch ? "scratch" : "result",
                                  buffer.name, bytes)});
    }
  }
  return patches.empty() ? html("<p>The model needs no workspace.</p>\n")
                         : patch_plot("The workspace over the steps", patches);
}

}  // namespace

Markup memory_content(const Report::Memory& memory) {
  return html(
      "<p>Each dot is a plan that --max-workspace or --max-size can ask for. Their times are "
      "{}.</p>\n"
      "<div class='curves'>{}{}</div>\n"
      "<p><span class='key after'></span>tensors &ensp; <span class='key before'></span>scratch, "
      "where they lie in the workspace and for which steps. Where two overlap, a kernel writes "
      "over what it has read.</p>\n<div class='wide'>{}</div>\n",
      memory.is_measured ? "measured" : "rough estimates, and --runner measures them",
      frontier_of("Time against RAM", memory.plans, &Footprint::workspace, "--max-workspace"),
      frontier_of("Time against flash", memory.plans, &Footprint::size, "--max-size"),
      map_of(memory.chosen));
}

}  // namespace whet::report
