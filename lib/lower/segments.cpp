#include "segments.h"

#include <algorithm>
#include <set>

#include "whet/support/arithmetic.h"

namespace whet::lowering {
namespace {

/// Up to this many iterations at an edge get a copy each; more share one that tests at run time.
constexpr int64_t most_single_iterations = 4;

/// What one condition says about a loop's iterations.
struct Verdict {
  Segment certain;   ///< It holds at every point.
  Segment possible;  ///< It holds at some.
};

/// The values of v for which low <= stride * v <= high.
Segment solve(int64_t stride, int64_t low, int64_t high, int64_t extent) {
  if (stride < 0) {
    return solve(-stride, -high, -low, extent);
  }
  return {std::clamp<int64_t>(ceil_div(low, stride), 0, extent),
          std::clamp<int64_t>(floor_div(high, stride) + 1, 0, extent)};
}

std::optional<Verdict> verdict_on(Var loop, const Bound& bound) {
  const int64_t stride = bound.index.stride(loop.id).value_or(0);
  if (stride == 0) {
    return std::nullopt;
  }
  const Interval rest = bound.index.substitute(loop.id, 0).bounds();
  return Verdict{solve(stride, -rest.min, bound.extent - 1 - rest.max, loop.extent),
                 solve(stride, -rest.max, bound.extent - 1 - rest.min, loop.extent)};
}

/// A variable that a required bound cuts short, such as a window padded to a whole group, counts
/// only as far as that.
Bound tightened(const Bound& bound, Var loop, std::span<const Bound> required) {
  const auto shorten = [&](Var var) -> std::optional<Index> {
    const auto own = std::ranges::find(required, Index(var), &Bound::index);
    return own == required.end() || var == loop ? var
                                                : Var{var.id, std::min(var.extent, own->extent)};
  };
  return {bound.index.substitute(shorten), bound.extent};
}

bool holds(const Segment& range, int64_t iteration) {
  return iteration >= range.begin && iteration < range.end;
}

}  // namespace

std::vector<Segment> segments_of(Var loop, std::span<const Bound> required,
                                 std::span<const Bound> others) {
  Segment whole{0, loop.extent};
  std::vector<Verdict> verdicts;
  for (const Bound& bound : required) {
    if (const std::optional<Verdict> verdict = verdict_on(loop, bound)) {
      whole = {std::max(whole.begin, verdict->possible.begin),
               std::min(whole.end, verdict->possible.end)};
      verdicts.push_back(*verdict);
    }
  }
  for (const Bound& bound : others) {
    if (const std::optional<Verdict> verdict = verdict_on(loop, tightened(bound, loop, required))) {
      verdicts.push_back(*verdict);
    }
  }
  if (whole.length() <= 0) {
    return {};
  }

  // Between two cuts, each condition holds always, never, or depending on the other variables.
  std::set<int64_t> cuts{whole.begin, whole.end};
  for (const auto& [certain, possible] : verdicts) {
    for (const int64_t cut : {certain.begin, certain.end, possible.begin, possible.end}) {
      cuts.insert(std::clamp(cut, whole.begin, whole.end));
    }
  }
  std::vector<Segment> segments;
  for (auto cut = cuts.begin(); std::next(cut) != cuts.end(); ++cut) {
    const Segment segment{*cut, *std::next(cut)};
    const bool undecided = std::ranges::any_of(verdicts, [&](const Verdict& verdict) {
      return holds(verdict.possible, segment.begin) && !holds(verdict.certain, segment.begin);
    });
    const int64_t length =
        undecided && segment.length() <= most_single_iterations ? 1 : segment.length();
    for (int64_t begin = segment.begin; begin < segment.end; begin += length) {
      segments.push_back({begin, begin + length});
    }
  }
  return segments;
}

}  // namespace whet::lowering
