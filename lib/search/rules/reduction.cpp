#include <algorithm>

#include "rules/rules.h"
#include "whet/schedule/primitives.h"
#include "whet/support/arithmetic.h"

namespace whet::rules {
namespace {

/// Multiply-adds in the innermost loop body: by default, and at most.
constexpr int64_t usual_body = 128;
constexpr int64_t usual_window_body = 72;
constexpr int64_t largest_body = 512;

/// Instructions for the whole reduction, if groups ran along `axis` for `extent` elements.
double group_cost(const Plan& plan, const Loop& axis, int64_t extent, bool is_contiguous) {
  double cost =
      static_cast<double>(round_up(extent, plan.intrinsic->group)) / static_cast<double>(extent);
  for (const Read& read : plan.anatomy.reads) {
    if (read.is_constant || plan.is_stationary(read) || (is_contiguous && !read.is_strided(axis))) {
      continue;
    }
    // Interleaved vectors serve several rows of the tile, unless the window slides along the rows.
    const bool is_reused = !plan.is_broadcast(read) && axis.var != plan.anatomy.reducing.back().var;
    cost *= is_reused ? 1.5 : 3;
  }
  return cost;
}

/// The last option fuses the two innermost axes, which fills groups where channels are few.
void split_group(Sketch& sketch, Plan& plan, Names& loops) {
  const std::vector<Loop>& axes = plan.anatomy.reducing;
  std::vector<double> costs;
  costs.reserve(axes.size() + 1);
  for (const Loop& axis : axes) {
    costs.push_back(group_cost(plan, axis, axis.var.extent, true));
  }
  if (axes.size() > 1 && axes.back().var.extent % plan.intrinsic->group != 0) {
    const Loop& outer = axes[axes.size() - 2];
    const Loop& inner = axes.back();
    const bool adjacent = std::ranges::all_of(plan.anatomy.reads, [&](const Read& read) {
      return read.is_constant || read.offset.stride(outer.var.id) == inner.var.extent;
    });
    costs.push_back(group_cost(plan, inner, outer.var.extent * inner.var.extent, adjacent));
  }
  const auto best = std::ranges::min_element(costs);
  const int64_t chosen =
      sketch.choose(plan.stage(), "group", plausible(costs), best - costs.begin()).value;

  plan.group_is_fused = chosen == std::ssize(axes);
  if (plan.group_is_fused) {
    const std::string inner = loops.back();
    loops.pop_back();
    sketch.step("fuse {0} {1} {2} -> {1}", plan.stage(), loops.back(), inner);
  }
  plan.group = "group";
  const std::string& axis = plan.group_is_fused ? loops.back() : loops[chosen];
  sketch.step("split {0} {1} {2} -> {1} {3}", plan.stage(), axis, plan.intrinsic->group,
              plan.group);
}

}  // namespace

void arrange_reduction(Sketch& sketch, Plan& plan) {
  const std::string& stage = plan.stage();
  Names& loops = plan.serial_reduction;
  for (const Loop& axis : plan.anatomy.reducing) {
    loops.push_back(axis.name);
  }
  if (plan.intrinsic != nullptr) {
    split_group(sketch, plan, loops);
  }
  if (loops.empty() || !plan.columns->is_spatial()) {
    return;
  }
  const auto extent = [&](const std::string& loop) {
    return sketch.schedule().nest(stage).loop(loop).var.extent;
  };

  if (plan.skips_zeros) {
    const int64_t run = std::min(extent(loops.back()), primitives::longest_skipping_loop);
    loops.push_back(sketch.split_off(stage, loops.back(), run, "run").front());
    sketch.step("skip_zeros {} run", stage);
    return;
  }

  // With the window inside the channels, neighbouring rows of the tile share their loads.
  const size_t count = loops.size();
  if (plan.is_contraction() && count > 1 && plan.rows && extent(loops[count - 2]) > 1 &&
      extent(loops[count - 2]) <= 7 &&
      sketch.choose_flag(stage, "slide", plan.tile_columns <= plan.lanes)) {
    std::swap(loops[count - 1], loops[count - 2]);
  }

  int64_t body = plan.accumulators;
  std::vector<int64_t> bodies{body};
  for (auto loop = loops.rbegin();
       loop != loops.rend() && bodies.back() * extent(*loop) <= largest_body; ++loop) {
    bodies.push_back(bodies.back() * extent(*loop));
  }
  // LLVM moves a long body's loads to its top, which scalar registers are too few for.
  const bool is_scalar = plan.lanes == 1 && plan.is_contraction();
  const int64_t usual = is_scalar ? body : plan.is_contraction() ? usual_body : usual_window_body;
  const int64_t preferred = std::ranges::upper_bound(bodies, usual) - bodies.begin() - 1;
  const int64_t unrolled =
      sketch.choose(stage, "unrolled", from_to(0, std::ssize(bodies) - 1), preferred).value;
  plan.unrolled_reduction.assign(loops.end() - unrolled, loops.end());
  loops.resize(loops.size() - unrolled);
  body = bodies[unrolled];
  if (loops.empty()) {
    return;
  }

  const int64_t usual_step = plan.intrinsic != nullptr ? 24 : 48;
  const int64_t most = std::min({extent(loops.back()) / 2, usual_body / body, int64_t{8}});
  const Decided factor =
      sketch.choose(stage, "unroll", doubling(1, most), is_scalar ? 1 : usual_step / body);
  if (factor.value > 1) {
    sketch.step("split {0} {1} {2} -> {1} step", stage, loops.back(), factor.text);
    // A small tile leaves too few independent chains to hide the latency.
    const bool separate =
        plan.accumulators * factor.value <= sketch.resources().vector_registers / 2 &&
        sketch.choose_flag(stage, "partial_sums", plan.accumulators < 6);
    Names& into = separate ? plan.partial : plan.unrolled_reduction;
    into.insert(into.begin(), "step");
  }
}

}  // namespace whet::rules
