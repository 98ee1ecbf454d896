// Lowering a fixed trace, and reading the printed IR.
#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "whet/graph/tasks.h"
#include "whet/lower/lower.h"

namespace whet::testing {

/// Some lines of printed IR. Patterns are regular expressions, which match anywhere in a line.
struct Listing {
  std::vector<std::string> lines;

  int count(const std::string& pattern) const;
  /// The bodies of the outermost blocks whose first line matches.
  std::vector<Listing> blocks(const std::string& pattern) const;
  /// The body of the only such block. Fails the test if there is not just one.
  Listing block(const std::string& pattern) const;
};

struct Lowered : Listing {
  Kernel kernel;
};

inline constexpr std::string_view avx2 = "llvm -mcpu=haswell";

Lowered lowered(const Task& task, const std::string& trace, std::string_view target = avx2,
                const Interface& interface = {});

/// So that a test that fails can show the code.
std::ostream& operator<<(std::ostream& stream, const Listing& listing);

}  // namespace whet::testing
