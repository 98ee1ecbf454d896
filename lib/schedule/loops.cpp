// The primitives that reshape, order and mark the loops of one stage.
#include <algorithm>
#include <bit>

#include "table.h"
#include "whet/support/arithmetic.h"
#include "whet/support/error.h"

namespace whet::primitives {
namespace {

/// A tile may be longer than its loop, to fill a vector, but not without end.
constexpr int64_t longest_idle_tile = 256;

/// The region that a guest computes was inferred from the loops at and outside its place.
void require_free(const Schedule& schedule, const Nest& nest, size_t position) {
  if (nest.loops[position].slide) {
    throw UserError("'{}' cannot change now that it slides", nest.loops[position].name);
  }
  for (size_t i = position; i < nest.loops.size(); ++i) {
    if (schedule.is_host(nest.loops[i])) {
      throw UserError(
          "'{}' cannot change now that a stage is computed at '{}'; compute_at goes later",
          nest.loops[position].name, nest.loops[i].name);
    }
  }
}

void require_serial(const Loop& loop) {
  if (loop.kind != Loop::Kind::Serial) {
    throw UserError("'{}' is already unrolled, vectorized, parallel or bound", loop.name);
  }
}

Loop& loop_of_reducing_stage(Schedule& schedule, Name stage, Name name) {
  Nest& nest = schedule.nest(stage);
  if (!nest.reduction) {
    throw UserError("'{}' has no reduction", stage);
  }
  return nest.loop(name);
}

void fuse(Schedule& schedule, Name stage, Name outer, Name inner, Name fused) {
  Nest& nest = schedule.nest(stage);
  const size_t position = nest.position_of(outer);
  if (nest.position_of(inner) != position + 1) {
    throw UserError("'{}' is not directly inside '{}'", inner, outer);
  }
  const Loop first = nest.loops[position];
  const Loop second = nest.loops[position + 1];
  require_free(schedule, nest, position);
  require_serial(first);
  require_serial(second);
  if (first.role != second.role) {
    throw UserError("only one of '{}' and '{}' is a reduction", outer, inner);
  }

  Loop& both = nest.loops[position];
  both.name = fused;
  both.skips_zeros = false;
  both.var = schedule.new_var(element_count({first.var.extent, second.var.extent}));
  const Indices parts = unflatten(both.var, {first.var.extent, second.var.extent});
  nest.loops.erase(nest.loops.begin() + position + 1);
  nest.substitute([&](Var var) -> Index {
    if (var == first.var) {
      return parts[0];
    }
    return var == second.var ? parts[1] : var;
  });
}

void reorder(Schedule& schedule, Name stage, Names loops) {
  Nest& nest = schedule.nest(stage);
  std::vector<size_t> places;
  std::vector<Loop> moved;
  for (const std::string& name : loops) {
    places.push_back(nest.position_of(name));
    moved.push_back(nest.loops[places.back()]);
    require_free(schedule, nest, places.back());
  }
  std::ranges::sort(places);
  if (const auto twice = std::ranges::adjacent_find(places); twice != places.end()) {
    throw UserError("'{}' is named twice", nest.loops[*twice].name);
  }
  for (size_t i = 0; i < places.size(); ++i) {
    nest.loops[places[i]] = moved[i];
  }
}

void unroll(Schedule& schedule, Name stage, Name loop) {
  Loop& marked = schedule.nest(stage).loop(loop);
  require_serial(marked);
  marked.kind = Loop::Kind::Unrolled;
}

void vectorize(Schedule& schedule, Name stage, Name loop) {
  Loop& marked = schedule.nest(stage).loop(loop);
  if (marked.role == Loop::Role::Reduction) {
    throw UserError("'{}' is a reduction; rfactor it first", loop);
  }
  if (marked.role == Loop::Role::Spatial || marked.is_bound()) {
    require_serial(marked);
  }
  if (!std::has_single_bit(static_cast<uint64_t>(marked.var.extent))) {
    throw UserError("'{}' has {} iterations; split it by a power of two first", loop,
                    marked.var.extent);
  }
  marked.kind = Loop::Kind::Vector;
}

void parallel(Schedule& schedule, Name stage, Name loop) {
  Loop& marked = schedule.nest(stage).loop(loop);
  require_serial(marked);
  if (!marked.is_spatial()) {
    throw UserError("'{}' is a reduction, whose iterations depend on each other", loop);
  }
  marked.kind = Loop::Kind::Parallel;
}

/// Runs the loop's last tile at full size, and tests each point, in place of a smaller copy.
void pad(Schedule& schedule, Name stage, Name loop) {
  schedule.nest(stage).loop(loop).peeling = Loop::Peeling::Nothing;
}

/// Gives the iterations that read padding their own copies of the body.
void partition(Schedule& schedule, Name stage, Name loop) {
  schedule.nest(stage).loop(loop).peeling = Loop::Peeling::TailsAndPadding;
}

void rfactor(Schedule& schedule, Name stage, Name loop) {
  Loop& marked = schedule.nest(stage).loop(loop);
  if (marked.role != Loop::Role::Reduction) {
    throw UserError("'{}' is not a plain reduction", loop);
  }
  require_serial(marked);
  marked.role = Loop::Role::Partial;
  marked.kind = Loop::Kind::Unrolled;
}

void decompose_reduction(Schedule& schedule, Name stage, Name loop) {
  loop_of_reducing_stage(schedule, stage, loop).initializes = true;
}

void prefetch(Schedule& schedule, Name stage, Name loop) {
  loop_of_reducing_stage(schedule, stage, loop).prefetches = true;
}

void stream(Schedule& schedule, Name stage, Name loop) {
  schedule.nest(stage).loop(loop).streams = true;
}

/// Leaves out the iterations of a short reduction loop whose common factor is 0.
void skip_zeros(Schedule& schedule, Name stage, Name loop) {
  Loop& marked = loop_of_reducing_stage(schedule, stage, loop);
  require_serial(marked);
  if (!schedule.common_factor(schedule.nest(stage), marked)) {
    throw UserError("an iteration of '{}' does not just multiply constants by one value", loop);
  }
  if (marked.var.extent > longest_skipping_loop) {
    throw UserError("'{}' has over {} iterations; split it first", loop, longest_skipping_loop);
  }
  marked.skips_zeros = true;
}

void cache_write(Schedule& schedule, Name stage, Name loop) {
  loop_of_reducing_stage(schedule, stage, loop).collects = true;
}

}  // namespace

void split(Schedule& schedule, Name stage, Name loop, int64_t factor, Name outer, Name inner) {
  Nest& nest = schedule.nest(stage);
  const size_t position = nest.position_of(loop);
  const Loop whole = nest.loops[position];
  require_free(schedule, nest, position);
  require_serial(whole);
  const int64_t longest = std::max(whole.var.extent, longest_idle_tile);
  if (factor < 1 || factor > longest) {
    throw UserError("the factor {} is not between 1 and {}", factor, longest);
  }

  Loop& tiles = nest.loops[position];
  tiles.name = outer;
  tiles.var = schedule.new_var(ceil_div(whole.var.extent, factor));
  const Loop tile{std::string(inner), schedule.new_var(factor), whole.role};
  const Index index = (Index(tiles.var) * factor) + tile.var;
  nest.loops.insert(nest.loops.begin() + position + 1, tile);
  nest.substitute([&](Var var) { return var == whole.var ? index : var; });
  if (whole.var.extent % factor != 0) {
    nest.add_bound({index, whole.var.extent});
  }
}

std::vector<Primitive> loop_primitives() {
  return {
      row("split STAGE LOOP FACTOR -> OUTER INNER", split),
      row("fuse STAGE OUTER INNER -> LOOP", fuse),
      row("reorder STAGE LOOP...", reorder),
      row_for_each_loop("unroll STAGE LOOP...", unroll),
      row_for_each_loop("vectorize STAGE LOOP...", vectorize),
      row_for_each_loop("parallel STAGE LOOP...", parallel),
      row_for_each_loop("pad STAGE LOOP...", pad),
      row_for_each_loop("partition STAGE LOOP...", partition),
      row_for_each_loop("rfactor STAGE LOOP...", rfactor),
      row("decompose_reduction STAGE LOOP", decompose_reduction),
      row("cache_write STAGE LOOP", cache_write),
      row("prefetch STAGE LOOP", prefetch),
      row("stream STAGE LOOP", stream),
      row("skip_zeros STAGE LOOP", skip_zeros),
  };
}

}  // namespace whet::primitives
