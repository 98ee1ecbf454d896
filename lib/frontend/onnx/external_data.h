#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "whet/support/bytes.h"

namespace whet::onnx {

/// The files beside a model that hold its tensors. Each is mapped once, when it is first needed.
class ExternalData {
 public:
  using Entries = std::map<std::string, std::string>;

  explicit ExternalData(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// The `size` bytes of a tensor, by its "location", "offset" and "length". Throws UserError
  /// unless that is a regular file in or below the folder, and long enough.
  Bytes read(const Entries& entries, int64_t size);

 private:
  std::filesystem::path folder_;
  std::map<std::filesystem::path, Bytes> files_;
};

}  // namespace whet::onnx
