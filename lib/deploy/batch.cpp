#include "whet/deploy/batch.h"

#include <algorithm>
#include <set>

#include "whet/support/error.h"

namespace whet {
namespace {

using Path = std::filesystem::path;

std::vector<std::string> names_of(std::span<const Path> paths) {
  using Naming = std::string (*)(const Path&);
  const std::array<Naming, 4> namings{
      [](const Path& path) { return path.stem().string(); },
      [](const Path& path) { return path.filename().string(); },
      [](const Path& path) { return absolute(path).parent_path().filename().string(); },
      [](const Path& path) { return path.string(); }};
  std::vector<std::string> names(paths.size());
  for (const Naming naming : namings) {
    std::ranges::transform(paths, names.begin(), naming);
    if (std::set(names.begin(), names.end()).size() == names.size()) {
      return names;
    }
  }
  throw UserError("a model is given twice");
}

}  // namespace

Batch::Batch(std::span<const Path> paths, const SizeBindings& sizes) : names(names_of(paths)) {
  for (size_t i = 0; i < paths.size(); ++i) {
    // Tuning takes long enough for the model to be exported again meanwhile.
    Model& model = models.emplace_back(detached_from_files(Model(read_model(paths[i], sizes))));
    for (Task& task : model.tasks) {
      task.name.insert(0, paths.size() > 1 ? names[i] + "/" : "");
    }
  }
}

}  // namespace whet
