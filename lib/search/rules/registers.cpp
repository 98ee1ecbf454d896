#include <algorithm>

#include "rules/rules.h"
#include "whet/support/arithmetic.h"

namespace whet::rules {
namespace {

/// Two units with a latency of four cycles.
constexpr int64_t accumulators_for_latency = 8;
constexpr int64_t most_vectors = 8;

/// The tiles that a stage can have, in registers along the columns and the rows.
struct Tiling {
  const Plan& plan;
  int64_t columns = 1;
  int64_t rows = 1;
  int64_t registers = 16;
  int64_t threads = 1;

  /// The accumulators that fit beside the operands.
  int64_t room(int64_t vectors) const {
    if (plan.anatomy.reducing.empty()) {
      return plan.anatomy.operations > 60 || !plan.anatomy.unrolled.empty() ? 1 : 4;
    }
    if (!plan.is_contraction()) {
      return registers / 2;
    }
    const bool needs_product =
        plan.intrinsic != nullptr && plan.intrinsic->call == Intrinsic::Call::Products;
    if (plan.intrinsic != nullptr && plan.lanes == 1) {
      return std::min(2 * vectors, int64_t{4});  // Sums share their registers with the pointers.
    }
    if (plan.intrinsic != nullptr && plan.intrinsic->rows > 1) {
      return registers - vectors - 4;  // A side is put together from two loads.
    }
    return registers - (rows > 1 ? vectors : 1) - (needs_product ? 2 : 1);
  }

  int64_t most_rows(int64_t vectors) const {
    return std::clamp<int64_t>(room(vectors) / vectors, 1, std::min<int64_t>(rows, 16));
  }

  int64_t sliding_taps(const Read& read) const {
    for (const Loop& tap : plan.anatomy.reducing) {
      if (plan.rows && read.offset.stride(tap.var.id) == read.offset.stride(plan.rows->var.id)) {
        return tap.var.extent;
      }
    }
    return 1;
  }

  /// Of one step of the reduction, in one tile: its arithmetic or its latency, and its loads.
  double step_cost(int64_t vectors, int64_t height) const {
    // The chains of a short reduction overlap with those of the next tile.
    const int64_t latency = iterations(plan.anatomy.reducing) <= 32 ? 2 : accumulators_for_latency;
    auto cost = static_cast<double>(std::max(vectors * height, latency));
    for (const Read& read : plan.anatomy.reads) {
      // A window that slides along the rows reads most of its vectors once for all its taps.
      const auto taps = static_cast<double>(plan.is_contraction() ? 1 : sliding_taps(read));
      const double rows_read =
          plan.is_stationary(read) ? 1 : (static_cast<double>(height) + taps - 1) / taps;
      cost += 0.4 * static_cast<double>(plan.is_broadcast(read) ? 1 : vectors) * rows_read;
    }
    return vectors * height == 0 ? 0 : cost;
  }

  double cost(int64_t vectors, int64_t height) const {
    const auto strip = [&](int64_t width) {
      const int64_t whole = rows / height;
      return (static_cast<double>(whole) * step_cost(width, height)) +
             step_cost(width, rows % height);
    };
    const int64_t whole = columns / vectors;
    return (static_cast<double>(whole) * strip(vectors)) + strip(columns % vectors) +
           wait_for_weights(vectors);
  }

  /// Threads that share out panels of weights each wait for their first, which nothing has fetched
  /// ahead, and again for one that they split. A single thread's is fetched by the task before.
  double wait_for_weights(int64_t vectors) const {
    constexpr int64_t steps_to_fetch_vector = 32;
    const Anatomy& anatomy = plan.anatomy;
    if (threads == 1 || !plan.is_contraction() || !plan.rows || !plan.columns->is_spatial() ||
        !anatomy.reads.back().is_constant) {
      return 0;
    }
    std::vector<Loop> loops = anatomy.reducing;
    loops.push_back(*plan.columns);
    if (anatomy.reads.back().bytes_touched(loops) < least_prefetched_bytes) {
      return 0;
    }
    const int64_t waits = ceil_div(columns, vectors) % threads == 0 ? threads : 2 * threads;
    const int64_t layers =
        iterations(anatomy.spatial) / plan.rows->var.extent / plan.columns->var.extent;
    return static_cast<double>(waits * vectors * steps_to_fetch_vector) /
           static_cast<double>(layers);
  }

  int64_t best_rows(int64_t vectors) const {
    const int64_t most = plan.is_contraction()
                             ? most_rows(vectors)
                             : std::min(most_rows(vectors), accumulators_for_latency);
    return std::ranges::min(from_to(1, most), {},
                            [&](int64_t height) { return cost(vectors, height); });
  }
};

/// The new inner loop goes to the front of `into`.
void split_off(Sketch& sketch, const Plan& plan, const Loop& axis, const Decided& factor,
               const std::string& name, Names& into) {
  into = joined({sketch.split_off(plan.stage(), axis.name, factor, name), into});
}

}  // namespace

void tile_registers(Sketch& sketch, Plan& plan) {
  if (!plan.columns) {
    return;
  }
  const std::string& stage = plan.stage();
  const int64_t fold = plan.lanes / plan.column_lanes;
  const Tiling tiling{plan, ceil_div(plan.columns->var.extent, plan.column_lanes),
                      plan.rows ? ceil_div(plan.rows->var.extent, fold) : 1,
                      sketch.resources().vector_registers, sketch.target().threads};

  std::vector<int64_t> widths = from_to(plan.skips_zeros ? fewest_skipped_vectors : 1,
                                        std::min({tiling.columns, most_vectors, tiling.room(1)}));
  std::erase_if(widths, [&](int64_t width) { return width > 1 && tiling.room(width) < width; });
  const int64_t best =
      plan.anatomy.reducing.empty() ? 4 : std::ranges::min(widths, {}, [&](int64_t width) {
        return tiling.cost(width, tiling.best_rows(width));
      });
  const Decided vectors = sketch.choose(stage, "vectors", widths, best);
  const Decided rows = sketch.choose(stage, "rows", from_to(1, tiling.most_rows(vectors.value)),
                                     tiling.best_rows(vectors.value));
  plan.accumulators = vectors.value * rows.value;
  plan.tile_columns = vectors.value * plan.column_lanes;

  const bool reduces_lanes = !plan.columns->is_spatial();
  split_off(sketch, plan, *plan.columns, plan.column_lanes, "lane", plan.vector);
  split_off(sketch, plan, *plan.columns, vectors, "vector",
            reduces_lanes ? plan.partial : plan.tile);
  if (plan.rows) {
    split_off(sketch, plan, *plan.rows, fold, "fold", plan.vector);
    split_off(sketch, plan, *plan.rows, rows, "row", plan.tile);
  }
  if (plan.layers) {
    const int64_t most = std::clamp<int64_t>(tiling.room(vectors.value) / plan.accumulators, 1,
                                             std::min<int64_t>(plan.layers->var.extent, 6));
    const Decided layers = sketch.choose(
        stage, "layers", from_to(1, most),
        plan.is_contraction() ? ceil_div(accumulators_for_latency, plan.accumulators + 1) : 1);
    split_off(sketch, plan, *plan.layers, layers, "layer", plan.tile);
    plan.accumulators *= layers.value;
  }
}

}  // namespace whet::rules
