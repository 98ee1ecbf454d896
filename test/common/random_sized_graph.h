#pragma once

#include <string>

#include "whet/frontend/size_binding.h"
#include "whet/support/random.h"

namespace whet::testing {

struct SizedGraph {
  std::string description;
  SizeBindings ranges;
};

/// A small network on a batch of images, some of whose sizes are given at run time. As with
/// random_graph(), right code agrees with the evaluator at the outputs.
SizedGraph random_sized_graph(Random& random);

}  // namespace whet::testing
