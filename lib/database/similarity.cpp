#include "similarity.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "whet/support/text.h"

namespace whet {
namespace {

/// The lines, each with the indented ones that continue it. All begin with a distinct name.
std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string& line : split(text, "\n")) {
    if (line.starts_with(' ') && !lines.empty()) {
      lines.back() += line;
    } else {
      lines.push_back(line);
    }
  }
  return lines;
}

/// A text's lines with their numbers masked, and those numbers.
using Outline = std::map<std::string, std::vector<double>>;

Outline outline_of(std::string_view text) {
  constexpr double largest_number = 1e18;
  Outline outline;
  for (const std::string& line : lines_of(text)) {
    std::string masked = " ";
    std::vector<double> numbers;
    for (const char c : line) {
      const auto last = static_cast<unsigned char>(masked.back());
      // The digits of "i32" and "in0" are part of a name.
      if (c < '0' || c > '9' || std::isalnum(last) != 0) {
        masked += c;
      } else if (last == '\n') {
        numbers.back() = std::min(largest_number, (10 * numbers.back()) + (c - '0'));
      } else {
        masked += '\n';
        numbers.push_back(c - '0');
      }
    }
    outline.emplace(std::move(masked), std::move(numbers));
  }
  return outline;
}

Neighbour compare(const Outline& ours, const Outline& theirs, const Hash& structure) {
  Neighbour neighbour{ours.size() + theirs.size(), 0, structure};
  for (const auto& [line, numbers] : ours) {
    if (const auto found = theirs.find(line); found != theirs.end()) {
      neighbour.other_lines -= 2;
      for (size_t i = 0; i < numbers.size(); ++i) {
        neighbour.numbers += std::abs(std::log((1 + numbers[i]) / (1 + found->second[i])));
      }
    }
  }
  return neighbour;
}

struct Field {
  std::string_view name;
  std::string_view value;
};

Field field_of(std::string_view line) {
  const size_t colon = line.find(": ");
  return colon == std::string_view::npos ? Field{"a line", line}
                                         : Field{line.substr(0, colon), line.substr(colon + 2)};
}

/// The part of a long `value` around `position`.
std::string excerpt(std::string_view value, size_t position) {
  constexpr size_t reach = 24;
  const size_t start = position > reach ? position - reach : 0;
  return fmt::format("{}{}{}", start > 0 ? "..." : "", value.substr(start, 2 * reach),
                     start + (2 * reach) < value.size() ? "..." : "");
}

}  // namespace

std::vector<Neighbour> neighbours(const Database& database, const WorkloadKey& workload) {
  const Outline ours = outline_of(workload.text);
  std::vector<Neighbour> found;
  for (const auto& [structure, text] : database.texts()) {
    if (structure != workload.structure &&
        !database.records_of(structure, Equality::Structure).empty()) {
      found.push_back(compare(ours, outline_of(text), structure));
    }
  }
  std::ranges::sort(found, std::less());
  return found;
}

std::string first_difference(std::string_view theirs, std::string_view ours) {
  const std::vector<std::string> their_lines = lines_of(theirs);
  const std::vector<std::string> our_lines = lines_of(ours);
  const auto [their_line, our_line] = std::ranges::mismatch(their_lines, our_lines);
  if (their_line == their_lines.end()) {
    return our_line == our_lines.end() ? "only the hash differs"
                                       : fmt::format("there is no {}", field_of(*our_line).name);
  }
  const Field their = field_of(*their_line);
  if (our_line == our_lines.end()) {
    return fmt::format("there is also {}", excerpt(their.name, 0));
  }
  const Field our = field_of(*our_line);
  if (their.name != our.name) {
    return fmt::format("{} takes the place of {}", excerpt(their.name, 0), our.name);
  }
  const size_t position = std::ranges::mismatch(their.value, our.value).in1 - their.value.begin();
  return fmt::format("{} is {}, not {}", our.name, excerpt(their.value, position),
                     excerpt(our.value, position));
}

}  // namespace whet
