#pragma once

#include <filesystem>
#include <string_view>

#include "whet/frontend/model.h"

namespace whet::json {

/// Reads a description, as docs/models.md defines it. Its .npy files are under `folder`.
Graph read(std::string_view text, const std::filesystem::path& folder, const SizeBindings& sizes);

}  // namespace whet::json
