// What a run-time size means for a loop. A condition on sizes is written as a *slack*, an Index
// that must not be negative: `i < n` is `n - 1 - i`.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "whet/schedule/schedule.h"

namespace whet::lowering {

/// A resolved slack, by what its terms depend on.
struct Slack {
  Index known;     ///< Sizes, and loops that are open.
  Index repeated;  ///< Loops further in that run as loops, and so can stop early by themselves.
  Index unrolled;
  Index lanes;

  /// Nothing if a loop that is not open is inside a division.
  static std::optional<Slack> of(const Index& slack, std::span<const Loop> loops);
};

/// Where a loop's iterations stop meeting a condition.
struct Limit {
  Var loop;
  int64_t step = 1;  ///< The slack shrinks by this in each iteration.
  Slack rest;        ///< Without that.
  /// Iterations that fail it do not exist. Otherwise they only read padding.
  bool is_required = true;

  /// Nothing unless the slack shrinks steadily along the loop.
  static std::optional<Limit> of(const Index& slack, Var loop, std::span<const Loop> loops,
                                 bool is_required);

  /// The slacks at which some point of an iteration meets it, and at which none needs a test.
  Index possible() const;
  Index certain() const;
  /// How many iterations keep one of those from being negative.
  Index iterations(const Index& slack) const { return (slack.substitute(loop.id, 0) / step) + 1; }
};

/// The values of `slack.known` from which one more of a tile's vectors has a point that exists, in
/// order; and last, that from which all points do. Empty if there would be over `most`.
std::vector<int64_t> thresholds_of(const Slack& slack, int64_t most);

}  // namespace whet::lowering
