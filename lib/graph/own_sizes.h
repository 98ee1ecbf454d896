#pragma once

#include <vector>

#include "whet/graph/tasks.h"

namespace whet {

/// Stages in terms of sizes of their own, which keep no trace of the model's.
struct Renamed {
  std::vector<NamedStage> stages;
  std::vector<SizeVariable> variables;
  Sizes meanings;  ///< Of each variable, in terms of the sizes that the stages had.
};

/// Joins the varying axes that can be, and names what is left of the sizes: a product of matrices
/// has one for its rows, whether those were a batch, a sequence or both. The stages are in
/// canonical form.
Renamed with_own_sizes(std::vector<NamedStage> stages);

}  // namespace whet
