// A panel of weights is read from memory by its first tile, and from cache by all the others; a
// tile of results is written all at once. So memory would be idle most of the time, and then waited
// for. Here every step of an iteration fetches its share of what the next iteration will need.
#include "prefetch.h"

#include <algorithm>

#include "whet/support/arithmetic.h"

namespace whet {
namespace {

constexpr int64_t line_bytes = 64;
constexpr int64_t most_lines = 8;

/// Adds nothing unless the loop walks through the tensor without large gaps.
void fetch_ahead(const Schedule& schedule, const Nest& nest, const Loop& loop, const Access& access,
                 std::vector<Prefetch>& plan) {
  const std::span inside = std::span(nest.loops).subspan(nest.position_of(loop.name) + 1);
  const int64_t size = size_of(schedule[access.tensor].type.dtype);
  const Index offset = access.offset() * size;
  std::optional<VarId> innermost;
  Index step;
  int64_t touched = size;
  for (const Loop& inner : inside) {
    touched *= offset.uses(inner.var.id) ? inner.var.extent : 1;
    // An iteration of the last loop is a single operation, too little to fetch a line for.
    if (inner.kind == Loop::Kind::Serial && inner.var.extent > 1 && &inner != &nest.loops.back()) {
      innermost = inner.var.id;
      step = (step * inner.var.extent) + inner.var;
    }
  }
  const int64_t stride = offset.stride(loop.var.id).value_or(0);
  if (!innermost || stride <= 0 || stride > touched || access.is_gather()) {
    return;
  }

  const Index start = offset.substitute(
      [&](Var var) { return std::ranges::count(inside, var, &Loop::var) > 0 ? Index() : var; });
  const int64_t share = ceil_div(stride, step.bounds().max + 1);
  const Index end = start + (offset - start).bounds().max + size;
  for (int64_t line = 0; line < std::min(ceil_div(share, line_bytes), most_lines); ++line) {
    plan.push_back({*innermost, access.tensor, end + (step * share) + (line * line_bytes)});
  }
}

}  // namespace

std::vector<Prefetch> plan_prefetches(const Schedule& schedule, const Nest& nest) {
  std::vector<Prefetch> plan;
  for (const Loop& loop : nest.loops) {
    if (loop.prefetches) {
      // The term's loads come first, and biases are too small to matter.
      const std::vector<Expr> reads = nest.loads();
      const auto weights = std::ranges::find_if(reads, [&](const Expr& read) {
        return schedule.is_constant(read) && read->access.offset().stride(loop.var.id) > 0;
      });
      if (weights != reads.end()) {
        fetch_ahead(schedule, nest, loop, (*weights)->access, plan);
      }
    }
    if (loop.streams) {
      for (const Expr& read : nest.loads()) {
        if (schedule[read->access.tensor].kind == Buffer::Kind::Input) {
          fetch_ahead(schedule, nest, loop, read->access, plan);
        }
      }
      if (schedule[nest.store.tensor].kind == Buffer::Kind::Output) {
        fetch_ahead(schedule, nest, loop, nest.store, plan);
      }
    }
  }
  return plan;
}

}  // namespace whet
