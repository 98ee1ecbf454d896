#pragma once

#include <filesystem>
#include <string_view>

#include "whet/frontend/model.h"

namespace whet::onnx {

/// Whether the bytes begin as a serialized ONNX model does. The format has no signature.
bool looks_like_model(std::string_view bytes);

Graph read(const Bytes& file, const std::filesystem::path& folder, const SizeBindings& sizes);

}  // namespace whet::onnx
