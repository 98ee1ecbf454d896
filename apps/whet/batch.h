// The models that one run tunes together.
#pragma once

#include <string>
#include <vector>

#include "options.h"
#include "whet/deploy/model.h"

namespace whet::cli {

struct Batch {
  explicit Batch(const Options& options);

  std::vector<Model> models;
  std::vector<std::string> names;  ///< Of the models: as little of their paths as tells them apart.
  /// Of all the models. If those are several, a task is named like "kws/conv_0".
  std::vector<Task> tasks;
};

}  // namespace whet::cli
