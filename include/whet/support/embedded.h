// Files that the build puts into whet. whet_embed() in cmake/Layers.cmake defines a function that
// returns them, and whoever reads them declares it.
#pragma once

#include <map>
#include <string_view>

namespace whet {

/// The bytes, by the file's name.
using EmbeddedFiles = std::map<std::string_view, std::string_view>;

}  // namespace whet
