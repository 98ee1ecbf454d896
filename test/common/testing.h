// Catch2 2 or 3 under one spelling, and the helpers that every layer's tests use.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#if WHET_CATCH_VERSION >= 3
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#else
#include <catch2/catch.hpp>
#endif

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
