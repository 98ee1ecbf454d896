#include "whet/plan/workspace.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "whet/lower/lower.h"
#include "whet/support/arithmetic.h"

namespace whet {
namespace {

using Order = std::vector<size_t>;

/// Each goes to the lowest place that is free for as long as it lives.
Workspace pack_in_order(const Order& order, std::span<const Lifetime> lifetimes,
                        const Leads& leads) {
  // How far after the start of `lower` the start of `upper` must be.
  const auto distance = [&](size_t lower, size_t upper) {
    const auto lead = leads.find({lower, upper});
    return std::min(lifetimes[lower].bytes,
                    lead == leads.end() ? lifetimes[lower].bytes : lead->second);
  };
  Workspace workspace{std::vector<int64_t>(lifetimes.size())};
  std::vector<size_t> placed;
  for (const size_t i : order) {
    const Lifetime& own = lifetimes[i];
    if (own.bytes == 0) {
      continue;
    }
    std::vector<Interval> taken;  // It cannot start between the ends of any of these.
    for (const size_t other : placed) {
      if (lifetimes[other].first <= own.last && own.first <= lifetimes[other].last) {
        const int64_t start = workspace.offsets[other];
        taken.push_back({start - distance(i, other), start + distance(other, i)});
      }
    }
    std::ranges::sort(taken);
    int64_t offset = 0;
    for (const auto& [below, above] : taken) {
      offset = below < offset && offset < above ? round_up(above, buffer_alignment) : offset;
    }
    placed.push_back(i);
    workspace.offsets[i] = offset;
    workspace.bytes = std::max(workspace.bytes, round_up(offset + own.bytes, buffer_alignment));
  }
  return workspace;
}

}  // namespace

Workspace pack_workspace(std::span<const Lifetime> lifetimes, const Leads& leads) {
  const auto pack_by = [&](const auto& urgency) {
    Order order(lifetimes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](size_t i) { return urgency(lifetimes[i]); });
    return pack_in_order(order, lifetimes, leads);
  };
  Workspace best = pack_by([](const Lifetime& each) { return each.bytes; });
  if (leads.empty()) {
    return best;
  }
  // An output lies below its input, so the later go first: among all that are large, or of one
  // size.
  const int64_t largest = std::ranges::max(lifetimes, {}, &Lifetime::bytes).bytes;
  for (const int64_t large : {largest, largest / 2, largest / 4, largest / 8}) {
    const Workspace next = pack_by(
        [&](const Lifetime& each) { return std::pair(std::min(each.bytes, large), each.first); });
    best = next.bytes < best.bytes ? next : best;
  }
  return best;
}

}  // namespace whet
