#include <algorithm>

#include "rules/rules.h"

namespace whet::rules {
namespace {

/// The rows in a block: the most by default, and the most that are tried. Both are empirical.
constexpr int64_t usual_block = 16;
constexpr int64_t longest_block = 64;

int64_t rows_of(const Nest& nest) {
  const bool has_rows = !nest.loops.empty() && nest.loops.front().is_spatial();
  return has_rows ? nest.loops.front().var.extent : 1;
}

}  // namespace

void fuse_rows(Sketch& sketch) {
  const std::vector<StageHandle> stages = sketch.readers_first();
  const StageHandle& last = stages.front();
  const int64_t rows = rows_of(sketch.nest_of(last));
  const auto shares_rows = [&](const Nest& nest) { return rows_of(nest) % rows == 0; };
  if (stages.size() == 1 || rows == 1 || sketch.nest_of(last).reduction ||
      !std::ranges::all_of(sketch.schedule().nests, shares_rows)) {
    return;
  }

  // A block's input is in the first cache along with its results.
  const int64_t elements = sketch.buffer_of(sketch.result_of(last)).type.elements();
  const int64_t row_bytes = word_bytes * elements / rows;
  const int64_t fitting = minor_share(sketch.resources().l1_bytes) / row_bytes;
  const Number size =
      sketch.choose(anchor_stage, "block", doubling(1, std::min(rows, longest_block)),
                    std::clamp<int64_t>(fitting, 1, usual_block));
  const LoopHandle blocks = sketch.split_outer(sketch.loops_of(last).front(), size, "block");
  for (const StageHandle& stage : std::span(stages).subspan(1)) {
    sketch.attempt([&] { sketch.compute_at(stage, blocks); });
  }
}

}  // namespace whet::rules
