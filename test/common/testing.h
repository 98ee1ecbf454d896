// The helpers that every layer's tests use.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "catch.h"
#include "whet/support/error.h"
#include "whet/support/file.h"

namespace whet::testing {

/// A matcher for strings and, in CHECK_THROWS_WITH, for messages.
inline auto contains(const std::string& part) {
#if WHET_CATCH_VERSION >= 3
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

using whet::TemporaryFolder;

}  // namespace whet::testing
