// A user who has installed whet, and builds a CMake project with it.
#pragma once

#include "desk.h"

namespace whet::testing {

struct Installed : Desk {
  std::filesystem::path prefix = folder / "an installatiön";

  Installed() {
    // Nothing may depend on where it was first put.
    const std::string built = WHET_BINARY_DIR "/..";
    output_of({"cmake", "--install", built, "--prefix", folder / "first"});
    std::filesystem::rename(folder / "first", prefix);
  }

  /// Returns the build folder.
  std::filesystem::path build(const std::filesystem::path& project,
                              const Words& options = {}) const {
    Words configure{"cmake",
                    "-GNinja",
                    "-S",
                    project,
                    "-B",
                    folder / "build",
                    "-DCMAKE_PREFIX_PATH=" + prefix.string()};
    configure.insert(configure.end(), options.begin(), options.end());
    output_of(configure);
    output_of({"cmake", "--build", folder / "build"});
    return folder / "build";
  }
};

}  // namespace whet::testing
