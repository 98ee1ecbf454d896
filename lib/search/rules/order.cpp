// The order of a stage's loops. A panel is the register tiles that share their columns, and so
// their weights.
#include <algorithm>

#include "rules/rules.h"
#include "whet/support/arithmetic.h"

namespace whet::rules {
namespace {

/// Those that the register tile spans, the outermost first.
Axes tiled_axes(const Vectors& vectors) {
  Axes axes;
  for (const std::optional<Axis>& axis : {vectors.layers, vectors.rows, vectors.columns}) {
    if (axis) {
      axes.push_back(*axis);
    }
  }
  return axes;
}

/// In a grouped convolution the layers are the groups, which lie side by side in each row of the
/// result. They share its cache lines, so a thread should compute all the groups of its own rows.
/// A window over each channel may go down a narrow strip, whose rows then stay in cache.
bool choose_layers_inside_rows(Sketch& sketch, const Anatomy& anatomy, const Vectors& vectors) {
  if (vectors.layers && !vectors.is_contraction && !vectors.reduces_lanes()) {
    return sketch.choose_flag(anatomy.stage, "layers_inside", false);
  }
  if (!vectors.is_contraction || !vectors.layers || !anatomy.weights().is_constant ||
      anatomy.store_stride(*vectors.layers) >= anatomy.store_stride(*vectors.rows)) {
    return false;
  }
  const Resources& resources = sketch.resources();
  const int64_t room = sketch.target().threads > 1 ? minor_share(resources.l2_bytes)
                                                   : major_share(resources.l1_bytes);
  // This counts the weights only along the axes that no rule has split yet.
  const int64_t weights = anatomy.weights().bytes_touched(axes_of(sketch, anatomy.stage));
  return sketch.choose_flag(anatomy.stage, "groups_inside", weights <= room);
}

/// How many panels to compute before moving to the next rows. With one, its weights stay in cache
/// while the rows stream by; with all, the rows are read only once.
int64_t preferred_panels(const Resources& resources, const Anatomy& anatomy, const Vectors& vectors,
                         int64_t all) {
  Axes axes = tiled_axes(vectors);
  axes.insert(axes.end(), anatomy.reducing.begin(), anatomy.reducing.end());
  int64_t weight_bytes = 1;                                                // It is a divisor below.
  int64_t row_bytes = iterations(anatomy.spatial) * anatomy.widest_bytes;  // The results.
  for (const Read& read : anatomy.reads) {
    if (vectors.is_stationary(read)) {
      weight_bytes += read.bytes_touched(axes);
    } else {
      row_bytes += read.bytes_touched(axes);
    }
  }
  if (!vectors.is_contraction || weight_bytes <= major_share(resources.l1_bytes)) {
    return all;
  }
  if (row_bytes <= major_share(resources.l2_bytes)) {
    return 1;
  }
  return all * minor_share(resources.l2_bytes) / weight_bytes;
}

/// Takes the loops of the tiled axes with the columns innermost, and may move those outward.
Loops arrange_panels(Sketch& sketch, const Anatomy& anatomy, const Vectors& vectors,
                     const RegisterTile& tile, Loops tiled) {
  if (!vectors.rows || vectors.reduces_lanes() || anatomy.reducing.empty()) {
    return tiled;
  }
  const LoopHandle& columns = vectors.columns->loop;
  // With no cache to keep weights in, rows go outermost: copies are small, and inputs die early.
  if (!sketch.capabilities().has_data_cache) {
    return tiled;
  }
  const int64_t all = ceil_div(vectors.columns->extent(), tile.columns);
  Options options = doubling(1, all);
  options.push_back(all);
  const Number panels = sketch.choose(anatomy.stage, "panels", options,
                                      preferred_panels(sketch.resources(), anatomy, vectors, all));
  if (panels.value == 1) {
    return joined({{columns}, without(tiled, {columns})});
  }
  if (panels.value < all) {
    return joined({{sketch.split_outer(columns, panels, "panel")}, tiled});
  }
  return tiled;
}

}  // namespace

TileOrder order_tiles(Sketch& sketch, const Anatomy& anatomy, const Vectors& vectors,
                      const RegisterTile& tile) {
  Loops tiled = without(loops_of(tiled_axes(vectors)), loops_of(anatomy.reducing));
  if (choose_layers_inside_rows(sketch, anatomy, vectors)) {
    std::swap(tiled[0], tiled[1]);
  }
  const Loops untiled = without(loops_of(anatomy.spatial), tiled);
  return {joined({untiled, arrange_panels(sketch, anatomy, vectors, tile, tiled)})};
}

OuterLoops assemble_nest(Sketch& sketch, const Anatomy& anatomy, const Vectors& vectors,
                         const RegisterTile& tile, const ReductionLoops& reduction,
                         const TileOrder& order) {
  const Loops partial = joined({tile.partial, reduction.partial});
  const Loops unrolled = joined({reduction.unrolled, tile.spatial});
  const Loops group = reduction.group ? Loops{reduction.group->loop} : Loops();
  const Loops placed = joined({order.loops, reduction.serial, partial, unrolled,
                               loops_of(anatomy.unrolled), tile.lanes, group});

  // The loops that no rule has placed have one iteration, and go outermost.
  const Loops present = without(sketch.loops_of(anatomy.stage), loops_of(anatomy.pinned));
  const Loops idle = without(present, placed);
  if (const Loops wanted = joined({idle, placed}); wanted != present) {
    sketch.reorder(wanted);
  }

  sketch.rfactor(vectors.reduces_lanes() ? joined({partial, tile.lanes}) : partial);
  sketch.unroll(unrolled);
  sketch.vectorize(reversed(tile.lanes));
  if (reduction.group) {
    sketch.tensorize(reduction.group->loop, *vectors.intrinsic);
  }
  return {.around_tile = joined({idle, order.loops}), .reducing = reduction.serial};
}

}  // namespace whet::rules
