#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace whet::onnx {

/// The `size` bytes of a tensor that is stored outside the model, by its "location", "offset" and
/// "length". Throws UserError unless that is a regular file in or below `folder`, and long enough.
std::string read_external_data(const std::filesystem::path& folder,
                               const std::map<std::string, std::string>& entries, int64_t size);

}  // namespace whet::onnx
