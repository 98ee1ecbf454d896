// What a model's time can be traded for.
#pragma once

#include <vector>

#include "whet/deploy/build.h"
#include "whet/measure/worker.h"

namespace whet {

struct TradeOff {
  Plan plan;
  Footprint footprint;
  double us = 0;  ///< From the records of its steps, and by rule of thumb for those without.
};

/// Some of the plans that limits on memory would lead to, from the quickest to the smallest. The
/// source's own ceilings do not count.
std::vector<TradeOff> trade_offs_of(const Model& model, const Source& source);

/// Replaces their times by those of one race.
void measure_trade_offs(std::span<TradeOff> all, const Model& model, const Target& target,
                        Worker& worker, Seconds duration);

}  // namespace whet
