#include <algorithm>

#include "rules/rules.h"

namespace whet::rules {

void fuse_rows(Sketch& sketch) {
  const std::vector<Nest> nests = sketch.schedule().nests;
  const Nest& last = nests.back();
  const auto rows_of = [](const Nest& nest) {
    return nest.loops.empty() || !nest.loops.front().is_spatial() ? 1
                                                                  : nest.loops.front().var.extent;
  };
  const int64_t rows = rows_of(last);
  const auto shares_rows = [&](const Nest& nest) { return rows_of(nest) % rows == 0; };
  if (nests.size() == 1 || rows == 1 || last.reduction ||
      !std::ranges::all_of(nests, shares_rows)) {
    return;
  }

  // A block of rows fits the first cache twice over: once as input, and once as a result.
  const int64_t row_bytes = 4 * sketch.schedule()[last.store.tensor].type.elements() / rows;
  const int64_t fitting = std::clamp<int64_t>(sketch.resources().l1_bytes / (4 * row_bytes), 1, 16);
  const Decided block =
      sketch.choose("anchor", "block", doubling(1, std::min<int64_t>(rows, 64)), fitting);
  sketch.step("split {} i0 {} -> block i0", last.name, block.text);
  for (auto nest = nests.rbegin() + 1; nest != nests.rend(); ++nest) {
    sketch.attempt(fmt::format("compute_at {} {} block", nest->name, last.name));
  }
}

}  // namespace whet::rules
