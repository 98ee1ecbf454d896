#include "onnx/external_data.h"

#include <algorithm>

#include "whet/support/error.h"
#include "whet/support/mapping.h"
#include "whet/support/roles.h"
#include "whet/support/text.h"

namespace whet::onnx {
namespace {

namespace fs = std::filesystem;

/// Links are followed first, so that a model from a stranger cannot have a private file compiled
/// into the library that it becomes.
fs::path locate(const fs::path& folder, const std::string& location) {
  const fs::path relative = location;
  const bool climbs = relative.is_absolute() || std::ranges::count(relative, "..") > 0 ||
                      location.find('\0') != std::string::npos;
  std::error_code failure;
  const fs::path root = fs::canonical(folder.empty() ? "." : folder, failure);
  const fs::path file = climbs || failure ? fs::path() : fs::canonical(root / relative, failure);
  if (failure) {
    throw UserError("its data file '{}' cannot be opened: {}\n  keep it beside the model", location,
                    failure.message());
  }
  if (climbs || std::ranges::mismatch(root, file).in1 != root.end()) {
    throw UserError(
        "its data file '{}' lies outside the model's folder\n"
        "  copy the model and its data, not links to them, into one folder",
        location);
  }
  if (!fs::is_regular_file(file, failure)) {
    throw UserError("its data file '{}' is not a regular file", location);
  }
  return file;
}

int64_t number_in(const ExternalData::Entries& entries, const std::string& key, int64_t fallback) {
  const auto found = entries.find(key);
  const std::optional<int64_t> number =
      found == entries.end() ? fallback : parse_integer(found->second);
  if (!number || *number < 0) {
    throw UserError("its external data has the {} '{}'", key, found->second);
  }
  return *number;
}

}  // namespace

Bytes ExternalData::read(const Entries& entries, int64_t size) {
  if (!entries.contains("location")) {
    throw UserError("its external data has no location");
  }
  const std::string& location = entries.at("location");
  const int64_t offset = number_in(entries, "offset", 0);
  if (const int64_t length = number_in(entries, "length", size); length != size) {
    throw UserError("its external data has {} bytes, but its type and shape need {}", length, size);
  }
  const fs::path path = locate(folder_, location);
  if (!files_.contains(path)) {
    FileRoles::declare(path, Role::Input);  // Ahead of map_file(), so that its error stands alone.
    files_.emplace(path, in_context(fmt::format("its data file '{}' cannot be opened", location),
                                    [&] { return map_file(path, UINT64_MAX); }));
  }
  const Bytes& file = files_.at(path);
  if (size > file.size() || offset > file.size() - size) {
    throw UserError("its data file '{}' is truncated: it ends before byte {} + {}", location,
                    offset, size);
  }
  return file.slice(file.view().substr(offset, size));
}

}  // namespace whet::onnx
