#include "transposition.h"

#include <algorithm>
#include <bit>
#include <set>

namespace whet::lowering {
namespace {

/// Processors interleave most cheaply within groups of so many words.
constexpr int lanes_in_group = 4;

Placed interleaved(const Placed& left, const Placed& right, int run, bool is_upper,
                   ir::Builder& builder) {
  const auto lanes = static_cast<int>(left.places.deltas.size());
  const int group = run == 1 ? std::min(lanes, lanes_in_group) : 2 * run;
  const std::vector<int> picks = zip_picks(lanes, group, run, is_upper);
  Placed both{builder.shuffle({left.value, right.value}, picks), {left.places.base}};
  for (const int pick : picks) {
    const Spread& from = pick < lanes ? left.places : right.places;
    both.places.deltas.push_back(from.deltas[pick % lanes]);
    both.places.active.push_back(from.active[pick % lanes]);
  }
  return both;
}

/// Of a power of two of vectors, and no more than they have lanes.
void transpose(std::span<Placed> rows, ir::Builder& builder) {
  for (int run = 1; run < std::ssize(rows); run *= 2) {
    for (int row = 0; row < std::ssize(rows); ++row) {
      if ((row & run) == 0) {
        Placed& left = rows[row];
        Placed& right = rows[row + run];
        Placed lower = interleaved(left, right, run, /*is_upper=*/false, builder);
        right = interleaved(left, right, run, /*is_upper=*/true, builder);
        left = std::move(lower);
      }
    }
  }
}

bool follows(const Placed& first, const Placed& next) {
  return std::ranges::equal(first.places.deltas, next.places.deltas,
                            [](int64_t one, int64_t other) { return one + 1 == other; });
}

}  // namespace

bool is_scattered(const Spread& places) {
  const std::set<int64_t> deltas(places.deltas.begin(), places.deltas.end());
  return deltas.size() > 1 &&
         std::ranges::none_of(deltas, [&](int64_t delta) { return deltas.contains(delta + 1); });
}

std::vector<Placed> transposed(std::vector<Placed> vectors, ir::Builder& builder) {
  std::ranges::sort(vectors, {}, [](const Placed& each) { return each.places.deltas.front(); });
  for (std::span rest(vectors); !rest.empty();) {
    size_t count = 1;
    const size_t most = std::min(rest.size(), rest.front().places.deltas.size());
    while (count < most && follows(rest[count - 1], rest[count])) {
      ++count;
    }
    count = std::bit_floor(count);
    transpose(rest.first(count), builder);
    rest = rest.subspan(count);
  }
  return vectors;
}

}  // namespace whet::lowering
