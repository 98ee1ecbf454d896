#pragma once

#include <vector>

#include "channels.h"

namespace whet::alternatives {

/// For each channel, a bound on how far any of the sums over the channels moves through it, when no
/// element of the first product's input moves by more than 1. It is infinite where nothing is
/// known.
std::vector<double> influence_of_channels(const Reach& reach, const Draft& draft);

}  // namespace whet::alternatives
