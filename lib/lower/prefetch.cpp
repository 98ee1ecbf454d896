// A panel of weights is read from memory by its first tile, and from cache by all the others. So
// memory would be idle most of the time, and then waited for. Here every tile fetches its share of
// the next panel, which packing has put right after this one.
#include "prefetch.h"

#include <algorithm>

#include "whet/support/arithmetic.h"

namespace whet {
namespace {

constexpr int64_t line_bytes = 64;
constexpr int64_t most_lines = 8;

}  // namespace

std::optional<Prefetches> plan_prefetches(const Schedule& schedule, const Nest& nest) {
  const auto panel = std::ranges::find_if(nest.loops, &Loop::prefetches);
  if (panel == nest.loops.end()) {
    return std::nullopt;
  }
  const std::span<const Loop> inside(panel + 1, nest.loops.end());
  const std::vector<Expr> reads = nest.loads();
  const auto weights = std::ranges::find_if(reads, [&](const Expr& read) {
    return schedule.is_constant(read) && read->access.offset().stride(panel->var.id) > 0;
  });
  std::optional<Loop> innermost;
  Index step;
  for (const Loop& loop : inside) {
    if (loop.kind == Loop::Kind::Serial && loop.var.extent > 1 && &loop != &nest.loops.back()) {
      innermost = loop;
      step = (step * loop.var.extent) + loop.var;
    }
  }
  if (weights == reads.end() || !innermost || innermost->is_spatial() ||
      (*weights)->access.is_gather()) {
    return std::nullopt;
  }

  const Index offset = (*weights)->access.offset() * size_of((*weights)->type);
  const Index start = offset.substitute(
      [&](Var var) { return std::ranges::count(inside, var, &Loop::var) > 0 ? Index() : var; });
  const int64_t panel_bytes = *offset.stride(panel->var.id);
  const int64_t share = ceil_div(panel_bytes, step.bounds().max + 1);
  Prefetches plan{innermost->var.id, (*weights)->access.tensor};
  for (int64_t line = 0; line < std::min(ceil_div(share, line_bytes), most_lines); ++line) {
    plan.bytes.push_back(start + panel_bytes + (step * share) + (line * line_bytes));
  }
  return plan;
}

}  // namespace whet
