#include <algorithm>

#include "rules/gpu.h"
#include "whet/support/arithmetic.h"
#include "whet/target/gpu.h"
#include "whet/workload/rewrite.h"

namespace whet::rules {
namespace {

constexpr int64_t most_unrolled_passes = 16;

/// The longest vector along a loop of the cache that is an aligned row of its source.
int64_t run_along(Schedule schedule, const Nest& cache, const Loop& loop) {
  const Expr read = cache.loads().back();
  int64_t length = std::min<int64_t>(loop.var.extent & -loop.var.extent,
                                     gpu::widest_access / size_of(read->type));
  for (; length > 1 && !schedule.is_constant(read); length /= 2) {
    const Var lane = schedule.new_var(length);
    const Index start = Index(schedule.new_var(loop.var.extent / length)) * length;
    const Index offset = read->access.offset().substitute(loop.var.id, start + lane);
    if (offset.stride(lane.id) == 1 && offset % length == lane) {
      break;
    }
  }
  return length;
}

}  // namespace

void fill_cooperatively(Sketch& sketch, const std::string& cache, int64_t threads) {
  const Nest nest = sketch.schedule().nest(cache);
  const Loop& rows = nest.loops[0];
  const Loop& columns = nest.loops[1];
  int64_t width = run_along(sketch.schedule(), nest, columns);
  const int64_t height = width > 1 ? 1 : run_along(sketch.schedule(), nest, rows);
  if (height > 1) {
    // The source lies the other way. A thread transposes a few of its rows, and stores whole words.
    width = std::min<int64_t>(columns.var.extent & -columns.var.extent,
                              4 / std::min(size_of(nest.result->type), 4));
  }
  const Names down = sketch.split_off(cache, rows.name, height, "down");
  const Names vector = joined({down, sketch.split_off(cache, columns.name, width, "across")});
  const Names pieces = height > 1 ? Names{columns.name, rows.name} : Names{rows.name, columns.name};
  sketch.order(cache, joined({pieces, vector}));
  const std::string passes = sketch.fuse(cache, pieces);

  const int64_t count = sketch.schedule().nest(cache).loop(passes).var.extent;
  const Names own = sketch.split_off(cache, passes, std::min(threads, count), "thread");
  sketch.order(cache, joined({own, {passes}, vector}));
  sketch.bind(cache, "threads", own);
  if (ceil_div(count, threads) <= most_unrolled_passes) {
    sketch.mark("unroll", cache, {passes});
  }
  sketch.mark("vectorize", cache, {vector.rbegin(), vector.rend()});
}

}  // namespace whet::rules
