#pragma once

#include <map>
#include <vector>

#include "whet/graph/graph.h"

namespace whet {

/// Stages that run as one task. Their loads still name the graph's tensors.
struct Group {
  std::map<TensorId, Stage> stages;  ///< The last is the only one that others read.
  size_t operation = 0;              ///< The one with the reduction, or else the last.
};

/// Covers the stages that the outputs need. Each group comes after those that it reads.
std::vector<Group> fuse(const Graph& graph);

}  // namespace whet
