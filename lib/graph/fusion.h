#pragma once

#include <map>
#include <vector>

#include "whet/graph/graph.h"

namespace whet {

/// Stages that run as one task. Their loads still name the graph's tensors.
struct Group {
  std::map<TensorId, Stage> stages;  ///< The last is the only one that others read.
  size_t operation = 0;              ///< The one with the reduction, or else the last.
  size_t section = 0;
};

/// The graph's flow, without the series that loops collect for no one.
Flow needed_flow(const Graph& graph);

/// Covers the stages that the outputs and the flow need. The groups are in the order of their
/// sections, and each comes after those that it reads.
std::vector<Group> fuse(const Graph& graph, const Flow& flow);

}  // namespace whet
