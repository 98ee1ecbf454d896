#include "limits.h"

#include <algorithm>
#include <set>

namespace whet::lowering {

std::optional<Slack> Slack::of(const Index& slack, std::span<const Loop> loops) {
  Slack parts{slack};
  for (const Loop& loop : loops) {
    const std::optional<int64_t> stride = slack.stride(loop.var.id);
    if (!stride) {
      return std::nullopt;
    }
    Index* part = loop.kind == Loop::Kind::Unrolled ? &parts.unrolled : &parts.repeated;
    part = loop.is_lanes() ? &parts.lanes : part;
    const Index term = Index(loop.var) * *stride;
    *part = *part + term;
    parts.known = parts.known - term;
  }
  return parts;
}

std::optional<Limit> Limit::of(const Index& slack, Var loop, std::span<const Loop> loops,
                               bool is_required) {
  const int64_t step = -slack.stride(loop.id).value_or(0);
  const std::optional<Slack> rest =
      step > 0 ? Slack::of(slack.substitute(loop.id, 0), loops) : std::nullopt;
  return rest ? std::optional(Limit{loop, step, *rest, is_required}) : std::nullopt;
}

Index Limit::possible() const {
  return rest.known - (Index(loop) * step) +
         (rest.repeated + rest.unrolled + rest.lanes).bounds().max;
}

Index Limit::certain() const {
  if (is_required && rest.repeated != 0) {
    return possible();  // The innermost of those loops sees to the rest.
  }
  return rest.known - (Index(loop) * step) +
         (rest.repeated + rest.unrolled + rest.lanes).bounds().min;
}

std::vector<int64_t> thresholds_of(const Slack& slack, int64_t most) {
  const Interval lanes = slack.lanes.bounds();
  std::set<int64_t> thresholds{-lanes.max};
  for (const auto& [atom, coefficient] : slack.unrolled.terms()) {
    const std::set<int64_t> before = thresholds;
    for (int64_t iteration = 1; iteration < atom.var.extent; ++iteration) {
      for (const int64_t threshold : before) {
        thresholds.insert(threshold - (coefficient * iteration));
      }
    }
  }
  thresholds.insert(*thresholds.rbegin() + lanes.max - lanes.min);
  return std::ssize(thresholds) <= most ? std::vector(thresholds.begin(), thresholds.end())
                                        : std::vector<int64_t>();
}

}  // namespace whet::lowering
