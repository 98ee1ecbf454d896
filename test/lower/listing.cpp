#include "listing.h"

#include <algorithm>
#include <ostream>
#include <regex>

#include "testing.h"
#include "whet/lower/print.h"
#include "whet/schedule/trace.h"
#include "whet/support/text.h"

namespace whet::testing {

int Listing::count(const std::string& pattern) const {
  const std::regex wanted(pattern);
  return static_cast<int>(std::ranges::count_if(
      lines, [&](const std::string& line) { return std::regex_search(line, wanted); }));
}

std::vector<Listing> Listing::blocks(const std::string& pattern) const {
  const std::regex wanted(pattern);
  std::vector<Listing> found;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (line->ends_with('{') && std::regex_search(*line, wanted)) {
      const std::string indent = line->substr(0, line->find_first_not_of(' '));
      const auto closing = std::find(line, lines.end(), indent + '}');
      found.push_back({{line + 1, closing}});
      line = closing;
    }
  }
  return found;
}

Listing Listing::block(const std::string& pattern) const {
  const std::vector<Listing> found = blocks(pattern);
  CAPTURE(pattern, *this);
  REQUIRE(found.size() == 1);
  return found.front();
}

Lowered lowered(const Task& task, const std::string& trace, std::string_view target,
                const Interface& interface) {
  Kernel kernel = lower(replay(parse_trace(trace), task.workload), task.constants,
                        parse_target(target), interface);
  Listing listing{split(ir::to_string(kernel.function), "\n")};
  return {std::move(listing), std::move(kernel)};
}

std::ostream& operator<<(std::ostream& stream, const Listing& listing) {
  return stream << '\n' << join(listing.lines, "\n");
}

}  // namespace whet::testing
