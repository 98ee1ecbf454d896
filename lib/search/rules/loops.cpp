#include <algorithm>

#include "rules/rules.h"
#include "whet/support/arithmetic.h"
#include "whet/workload/rewrite.h"

namespace whet::rules {
namespace {

/// Vector operations below which waking other threads costs more than it gains.
constexpr double least_parallel_work = 30'000;

/// How many tiles of columns to compute before moving to the next rows. With one, a panel of
/// weights stays in cache while the rows stream by; with all, the rows are read only once.
int64_t preferred_panels(const Sketch& sketch, const Plan& plan, int64_t all) {
  const Anatomy& anatomy = plan.anatomy;
  std::vector<Loop> loops = anatomy.reducing;
  for (const std::optional<Loop>& axis : {plan.columns, plan.rows, plan.layers}) {
    if (axis) {
      loops.push_back(*axis);
    }
  }
  int64_t weights = 1;
  int64_t rows = 0;
  for (const Read& read : anatomy.reads) {
    (plan.is_stationary(read) ? weights : rows) += read.bytes_touched(loops);
  }
  const Resources& resources = sketch.resources();
  if (!plan.is_contraction() || weights <= resources.l1_bytes / 2) {
    return all;
  }
  const int64_t results = iterations(anatomy.spatial) * anatomy.widest_bytes;
  return rows + results <= resources.l2_bytes / 2 ? 1 : all * (resources.l2_bytes / 4) / weights;
}

/// Groups of channels share the lines of a row, so a thread should have all those of its own rows.
bool has_groups_inside_rows(Sketch& sketch, const Plan& plan) {
  const Anatomy& anatomy = plan.anatomy;
  if (!plan.is_contraction() || !plan.layers || !anatomy.reads.back().is_constant ||
      anatomy.store.stride(plan.layers->var.id) >= anatomy.store.stride(plan.rows->var.id)) {
    return false;
  }
  const Resources& resources = sketch.resources();
  const int64_t room =
      sketch.target().threads > 1 ? resources.l2_bytes / 4 : resources.l1_bytes / 2;
  const int64_t weights =
      anatomy.reads.back().bytes_touched(sketch.schedule().nest(plan.stage()).loops);
  return sketch.choose_flag(plan.stage(), "groups_inside", weights <= room);
}

void order_outer_loops(Sketch& sketch, Plan& plan) {
  const std::string& stage = plan.stage();
  Names tiled;
  for (const std::optional<Loop>& axis : {plan.layers, plan.rows, plan.columns}) {
    if (axis && axis->is_spatial()) {
      tiled.push_back(axis->name);
    }
  }
  if (has_groups_inside_rows(sketch, plan)) {
    std::swap(tiled[0], tiled[1]);
  }
  for (const Loop& axis : plan.anatomy.spatial) {
    if (std::ranges::count(tiled, axis.name) == 0) {
      plan.outer.push_back(axis.name);
    }
  }
  if (plan.rows && plan.columns->is_spatial() && !plan.anatomy.reducing.empty()) {
    const int64_t all = ceil_div(plan.columns->var.extent, plan.tile_columns);
    std::vector<int64_t> options = doubling(1, all);
    options.push_back(all);
    const Decided panels =
        sketch.choose(stage, "panels", options, preferred_panels(sketch, plan, all));
    if (panels.value == 1) {
      std::rotate(tiled.begin(), tiled.end() - 1, tiled.end());
    } else if (panels.value < all) {
      sketch.step("split {0} {1} {2} -> panel {1}", stage, plan.columns->name, panels.text);
      tiled.insert(tiled.begin(), "panel");
    }
  }
  plan.outer.insert(plan.outer.end(), tiled.begin(), tiled.end());
}

void share_among_threads(Sketch& sketch, const Plan& plan) {
  const Nest& nest = sketch.schedule().nest(plan.stage());
  const int64_t threads = sketch.target().threads;
  Names loops = plan.anatomy.pinned.empty() ? plan.outer : names_of(plan.anatomy.pinned);
  if (threads == 1 || nest.host || loops.empty() || nest.loops.front().name != loops.front()) {
    return;
  }
  // The fewest loops whose iterations divide evenly enough.
  int64_t enough = 0;
  for (int64_t shares = 1;
       enough < std::ssize(loops) && 10 * round_up(shares, threads) > 11 * shares; ++enough) {
    shares *= nest.loop(loops[enough]).var.extent;
  }
  const double cost = plan.anatomy.is_product ? 1 : 4 * plan.anatomy.operations;
  const double work =
      plan.anatomy.points() * cost /
      static_cast<double>(plan.lanes * (plan.intrinsic != nullptr ? plan.intrinsic->group : 1));
  loops.resize(sketch
                   .choose(plan.stage(), "parallel", from_to(0, std::ssize(loops)),
                           work < least_parallel_work ? 0 : enough)
                   .value);
  sketch.mark("parallel", plan.stage(), loops);
}

/// In the innermost loop whose weights several tiles read, if there are too many to stay in cache.
void prefetch_weights(Sketch& sketch, const Plan& plan) {
  const Nest& nest = sketch.schedule().nest(plan.stage());
  const std::vector<Expr> reads = nest.loads();
  const auto weights = std::ranges::find_if(reads, [&](const Expr& read) {
    return sketch.schedule().is_constant(read) &&
           sketch.schedule()[read->access.tensor].type.bytes() >= least_prefetched_bytes;
  });
  if (weights == reads.end() || !plan.is_contraction() || plan.serial_reduction.empty()) {
    return;
  }
  bool is_shared = false;
  for (auto name = plan.outer.rbegin(); name != plan.outer.rend(); ++name) {
    const Var var = nest.loop(*name).var;
    const bool moves_weights = uses(*weights, var.id);
    if (moves_weights && is_shared) {
      if (sketch.choose_flag(plan.stage(), "prefetch", true)) {
        sketch.step("prefetch {} {}", plan.stage(), *name);
      }
      return;
    }
    is_shared = is_shared || (!moves_weights && var.extent > 1);
  }
}

/// Along the rows, if the inputs and results are too many to be in this core's cache.
void stream_rows(Sketch& sketch, const Plan& plan) {
  const Schedule& schedule = sketch.schedule();
  int64_t bytes = 0;
  for (const Buffer& buffer : schedule.buffers) {
    const bool flows = buffer.kind == Buffer::Kind::Input || buffer.kind == Buffer::Kind::Output;
    bytes += flows ? buffer.type.bytes() : 0;
  }
  if (plan.is_contraction() && plan.rows && plan.anatomy.pinned.empty() &&
      bytes > sketch.resources().l2_bytes && sketch.choose_flag(plan.stage(), "stream", true)) {
    sketch.step("stream {} {}", plan.stage(), plan.rows->name);
  }
}

}  // namespace

void arrange_loops(Sketch& sketch, Plan& plan) {
  const std::string& stage = plan.stage();
  order_outer_loops(sketch, plan);
  const Names group = plan.intrinsic != nullptr ? Names{plan.group} : Names();
  Names order = joined({plan.outer, plan.serial_reduction, plan.partial, plan.unrolled_reduction,
                        plan.tile, names_of(plan.anatomy.unrolled), plan.vector, group});

  // Loops of one iteration go outermost, where they are in no one's way.
  const Nest& nest = sketch.schedule().nest(stage);
  Names present = names_of(nest.loops);
  present.erase(present.begin(), present.begin() + std::ssize(plan.anatomy.pinned));
  Names idle = present;
  std::erase_if(idle, [&](const std::string& loop) { return std::ranges::count(order, loop) > 0; });
  order = joined({idle, order});
  plan.outer = joined({idle, plan.outer});
  if (order != present) {
    sketch.mark("reorder", stage, order);
  }

  const bool reduces_lanes = plan.columns && !plan.columns->is_spatial();
  sketch.mark("rfactor", stage, joined({plan.partial, reduces_lanes ? plan.vector : Names()}));
  sketch.mark("unroll", stage, joined({plan.unrolled_reduction, plan.tile}));
  sketch.mark("vectorize", stage, {plan.vector.rbegin(), plan.vector.rend()});
  if (plan.intrinsic != nullptr) {
    sketch.step("tensorize {} {} {}", stage, plan.group, plan.intrinsic->name);
  }
  prefetch_weights(sketch, plan);
  stream_rows(sketch, plan);
  share_among_threads(sketch, plan);
}

}  // namespace whet::rules
