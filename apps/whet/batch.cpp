#include "batch.h"

#include <algorithm>
#include <set>

#include "whet/support/error.h"

namespace whet::cli {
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

Batch::Batch(const Options& options) : names(names_of(options.models)) {
  for (size_t i = 0; i < names.size(); ++i) {
    for (const Task& task :
         models.emplace_back(read_model(options.models[i], options.sizes)).tasks) {
      tasks.emplace_back(task).name.insert(0, names.size() > 1 ? names[i] + "/" : "");
    }
  }
}

}  // namespace whet::cli
