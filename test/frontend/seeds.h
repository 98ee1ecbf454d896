// The models that these tests write are also the seeds of scripts/fuzz.
#pragma once

#include <cstdlib>
#include <string>

#include <fmt/format.h>

#include "whet/support/file.h"

namespace whet::testing {

/// Saves a file in the folder that the variable WHET_SEEDS names, if that is set, and returns it.
inline std::string kept_as_seed(std::string bytes, std::string_view extension) {
  if (const char* folder = std::getenv("WHET_SEEDS")) {
    write_file(fmt::format("{}/{:x}.{}", folder, std::hash<std::string>()(bytes), extension),
               bytes);
  }
  return bytes;
}

}  // namespace whet::testing
