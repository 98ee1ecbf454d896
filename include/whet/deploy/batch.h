// The models that one run tunes together.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "whet/frontend/model.h"
#include "whet/plan/model.h"

namespace whet {

struct Batch {
  Batch(std::span<const std::filesystem::path> paths, const SizeBindings& sizes);

  /// If they are several, their tasks are named like "kws/conv_0".
  std::vector<Model> models;
  std::vector<std::string> names;  ///< Of the models: as little of their paths as tells them apart.
};

}  // namespace whet
