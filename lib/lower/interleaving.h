// A depthwise layer hands a dot-product instruction groups whose bytes lie far apart: one channel
// of several pixels. Processors interleave whole vectors quickly, but only within each block of 16
// bytes. So where the lanes are laid out to suit that, whole blocks are loaded, and four vectors of
// groups come of the same loads and of eight shuffles in all.
#pragma once

#include <optional>
#include <vector>

#include "builder.h"
#include "lanes.h"

namespace whet::lowering {

struct Interleaving {
  /// For each place in a group, the whole blocks that its bytes are in. It may have no active lane.
  std::vector<Spread> sources;
  int quarter = 0;  ///< Which of each block the bytes are.
};

/// Nothing unless, in each block of the lanes, the groups take four neighbouring bytes from each of
/// four places, all in the same quarter of a block.
std::optional<Interleaving> as_interleaving(const Spread& bytes);

/// `sources` has the four vectors.
ir::Value interleave(std::span<const ir::Value> sources, int quarter, ir::Builder& builder);

}  // namespace whet::lowering
