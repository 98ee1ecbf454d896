#pragma once

#include "fusion.h"

namespace whet {

/// What a loop carries, and a state, lies in one place, where its next value overwrites it. This
/// adds a last copy wherever the next value cannot be computed straight into that place, and makes
/// the flow take the copy. The groups are in the order of their sections, and stay so.
void add_handover_copies(std::vector<Group>& groups, Flow& flow, const Graph& graph);

}  // namespace whet
