#include "passes/unfold_gathers.h"

#include <algorithm>

#include "constants.h"
#include "whet/workload/rewrite.h"

namespace whet::lowering {
namespace {

/// A middle and two borders.
constexpr size_t most_lines = 3;
/// For all the subscripts of a gather together: those of a volume.
constexpr size_t most_loads = 27;

/// Up to `end`, a table holds `slope * place + intercept`.
struct Line {
  int64_t end = 0;
  int64_t slope = 0;
  int64_t intercept = 0;
};

/// Empty if there would be too many, or if an entry is outside the extent.
std::vector<Line> lines_of(const Tensor& table, int64_t extent) {
  std::vector<Line> lines;
  for (int64_t place = 0, size = table.size(); place < size; ++place) {
    const Word entry = table.word(place);
    if (lines.empty() || (lines.back().slope * place) + lines.back().intercept != entry) {
      const int64_t step = place + 1 < size ? table.word(place + 1) - entry : 0;
      const int64_t slope = std::abs(step) == 1 ? step : 0;
      lines.push_back({.slope = slope, .intercept = entry - (slope * place)});
    }
    lines.back().end = place + 1;
    if (lines.size() > most_lines || entry < 0 || entry >= extent) {
      return {};
    }
  }
  return lines;
}

/// A subscript that is looked up at `place`.
struct Lookup {
  size_t subscript = 0;
  Index place;
  std::vector<Line> lines;
};

/// Empty unless all that the access gathers by are such tables.
std::vector<Lookup> lookups_of(const Access& access, const Constants& constants) {
  std::vector<Lookup> lookups;
  size_t loads = 1;
  for (size_t i = 0; i < access.subscripts.size(); ++i) {
    const auto& [index, extent, offset, size] = access.subscripts[i];
    if (!offset) {
      continue;
    }
    const Access& entry = (*offset)->access;
    if (index != 0 || size || (*offset)->op != Op::Load || entry.fill || entry.is_gather() ||
        !constants.schedule().is_constant(*offset)) {
      return {};
    }
    lookups.push_back({i, entry.offset(), lines_of(constants[entry.tensor], extent)});
    loads *= lookups.back().lines.size();
  }
  return loads == 0 || loads > most_loads ? std::vector<Lookup>() : lookups;
}

Expr unfolded(DType type, Access access, std::span<const Lookup> lookups) {
  if (lookups.empty()) {
    access.fill = literal(type, 0);  // For the lanes that belong to another line.
    return load(type, std::move(access));
  }
  const auto& [subscript, place, lines] = lookups.front();
  const auto along = [&](const Line& line) {
    access.subscripts[subscript] = {(place * line.slope) + line.intercept,
                                    access.subscripts[subscript].extent};
    return unfolded(type, access, lookups.subspan(1));
  };
  Expr value = along(lines.back());
  for (auto line = lines.rbegin() + 1; line != lines.rend(); ++line) {
    value = select(less(position(place), static_cast<double>(line->end)), along(*line), value);
  }
  return value;
}

}  // namespace

void unfold_gathers(Nest& nest, const Constants& constants) {
  if (std::ranges::count(nest.loops, Loop::Peeling::TailsAndPadding, &Loop::peeling) == 0) {
    return;
  }
  const auto varies_in_lanes = [&](const Lookup& lookup) {
    return std::ranges::any_of(nest.loops, [&](const Loop& loop) {
      return loop.is_lanes() && lookup.place.uses(loop.var.id);
    });
  };
  nest.result = rewrite(nest.result, [&](const Expr& node) {
    const std::vector<Lookup> lookups = lookups_of(node->access, constants);
    return std::ranges::any_of(lookups, varies_in_lanes)
               ? unfolded(node->type, node->access, lookups)
               : node;
  });
}

}  // namespace whet::lowering
