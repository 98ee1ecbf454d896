// The compiled model as files.
#pragma once

#include <filesystem>
#include <string>

#include "whet/codegen/library.h"
#include "whet/plan/model.h"

namespace whet {

struct LibraryPaths {
  /// Throws UserError unless `output` ends in .so, .a or .o, and both files may be written over.
  explicit LibraryPaths(std::filesystem::path output);

  std::filesystem::path library;
  std::filesystem::path header;
  LibraryFormat format = LibraryFormat::Shared;
  /// What the C functions start with: the file's stem, with '_' for what C does not allow.
  std::string name;
};

/// The JSON that NAME_describe returns.
std::string description_of(const Model& model, std::span<const Edition> editions);

std::string c_header(const Model& model, std::span<const Target> targets,
                     const LibraryObject& object);

}  // namespace whet
