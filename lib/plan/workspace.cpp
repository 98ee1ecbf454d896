// The largest go first, each to the lowest place that is free for as long as it lives.
#include "whet/plan/workspace.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "whet/lower/lower.h"
#include "whet/support/arithmetic.h"

namespace whet {

Workspace pack_workspace(std::span<const Lifetime> lifetimes) {
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return lifetimes[i].bytes; });

  Workspace workspace{std::vector<int64_t>(lifetimes.size())};
  std::multimap<int64_t, const Lifetime*> placed;  // By offset.
  for (const size_t i : order) {
    const Lifetime& own = lifetimes[i];
    if (own.bytes == 0) {
      break;
    }
    int64_t offset = 0;
    for (auto next = placed.begin(); next != placed.end() && next->first < offset + own.bytes;
         ++next) {
      if (const Lifetime& other = *next->second;
          other.first <= own.last && own.first <= other.last) {
        offset = std::max(offset, round_up(next->first + other.bytes, buffer_alignment));
      }
    }
    placed.emplace(offset, &own);
    workspace.offsets[i] = offset;
    workspace.bytes = std::max(workspace.bytes, round_up(offset + own.bytes, buffer_alignment));
  }
  return workspace;
}

}  // namespace whet
