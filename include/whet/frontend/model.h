// Model files, read into graphs.
#pragma once

#include <filesystem>
#include <string_view>

#include "whet/frontend/size_binding.h"
#include "whet/graph/graph.h"

namespace whet {

/// Reads TFLite, ONNX or a JSON description, told apart by content. Throws UserError, naming the
/// file, the node and the cause.
Graph read_model(const std::filesystem::path& path, const SizeBindings& sizes = {});

/// The same for a file's content. Files that the model refers to are looked for in `folder`.
Graph parse_model(std::string_view bytes, const std::filesystem::path& folder,
                  const SizeBindings& sizes = {});

}  // namespace whet
