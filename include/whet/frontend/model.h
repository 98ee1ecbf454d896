// Model files, read into graphs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "whet/graph/graph.h"

namespace whet {

/// Values for a model's symbolic sizes.
struct SizeBindings {
  std::map<std::string, int64_t> dimensions;  ///< By the dimension's name: --dim.
  std::map<std::string, Shape> shapes;        ///< By the input's name: --shape.
};

/// Reads TFLite, ONNX or a JSON description, told apart by content. Throws UserError, naming the
/// file, the node and the cause.
Graph read_model(const std::filesystem::path& path, const SizeBindings& sizes = {});

/// The same for a file's content. Files that the model refers to are looked for in `folder`.
Graph parse_model(std::string_view bytes, const std::filesystem::path& folder,
                  const SizeBindings& sizes = {});

}  // namespace whet
