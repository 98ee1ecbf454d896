// The rules, in the order in which space.cpp applies them to a stage.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rules/anatomy.h"
#include "rules/sketch.h"

namespace whet::rules {

inline constexpr int64_t least_prefetched_bytes = 128 << 10;
/// A shorter run of weights is fetched with its neighbours anyway, and cannot hide its latency.
inline constexpr int64_t fewest_skipped_vectors = 4;

/// A stage's loops, sorted into their final places as the rules make them.
struct Plan {
  Anatomy anatomy;
  const Intrinsic* intrinsic = nullptr;

  std::optional<Loop> columns;  ///< The axis that lanes run along.
  std::optional<Loop> rows;     ///< The axis that the register tile also spans.
  std::optional<Loop> layers;   ///< A third.
  int64_t lanes = 1;
  int64_t column_lanes = 1;  ///< The other lanes hold further rows.
  int64_t accumulators = 1;
  int64_t tile_columns = 1;

  Names outer;
  Names serial_reduction;
  Names unrolled_reduction;
  Names partial;
  Names tile;
  Names vector;
  std::string group;
  bool group_is_fused = false;
  bool skips_zeros = false;

  const std::string& stage() const { return anatomy.stage; }
  /// Whether one element of the operand serves all the columns of a tile.
  bool is_broadcast(const Read& read) const { return !columns || !read.uses(*columns); }
  /// Whether it serves all the rows.
  bool is_stationary(const Read& read) const {
    return !is_broadcast(read) && (!rows || !read.uses(*rows));
  }
  bool is_contraction() const;
};

/// May compute a 3x3 window by Winograd's algorithm, in strips. Returns whether it does.
bool use_winograd(Sketch& sketch);
/// Computes the earlier stages a few rows at a time inside the last, to keep them in cache.
void fuse_rows(Sketch& sketch);

/// Chooses the axes of the register tile, the vector's width and the intrinsic.
void choose_vectors(Sketch& sketch, Plan& plan);
/// Splits off the register tile.
void tile_registers(Sketch& sketch, Plan& plan);
/// Splits off an intrinsic's group, and orders and unrolls what remains of the reduction.
void arrange_reduction(Sketch& sketch, Plan& plan);
/// Orders the loops outside the tile for the caches, and marks every loop.
void arrange_loops(Sketch& sketch, Plan& plan);
/// Deals with padding, conversions and strides. Returns the caches that it adds.
Names cache_operands(Sketch& sketch, const Plan& plan);

}  // namespace whet::rules
