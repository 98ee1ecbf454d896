#pragma once

#include <vector>

#include "builder.h"
#include "lanes.h"

namespace whet::lowering {

/// A vector, and where each of its lanes is to be stored.
struct Placed {
  ir::Value value{};
  Spread places;
};

/// Whether storing it as it is would take a store for each lane.
bool is_scattered(const Spread& places);

/// The same lanes in other vectors, with longer runs of neighbouring places. All the vectors have
/// one base and one size. Those whose places each follow the last one's are a matrix, which is
/// transposed in a shuffle for each vector and each halving of their number.
std::vector<Placed> transposed(std::vector<Placed> vectors, ir::Builder& builder);

}  // namespace whet::lowering
