#include "whet/frontend/size_binding.h"

#include <algorithm>
#include <cctype>

#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {
namespace {

int64_t parse_size(std::string_view text, std::string_view whole) {
  const std::optional<int64_t> number = parse_integer(text);
  if (!number || *number < 0 || *number > max_elements) {
    throw UserError(
        "'{}' is not a size from 0 to {}, a range or a sum\n  write it like 128, 1..512 or "
        "past+seq",
        whole, max_elements);
  }
  return *number;
}

}  // namespace

Interval parse_size_range(std::string_view text) {
  const size_t dots = text.find("..");
  const int64_t first = parse_size(trimmed(text.substr(0, dots)), text);
  const int64_t last =
      dots == std::string_view::npos ? first : parse_size(trimmed(text.substr(dots + 2)), text);
  if (first > last) {
    throw UserError("the range {} is empty\n  write it like {}..{}", text, last, first);
  }
  return {first, last};
}

SizeBinding parse_size_binding(std::string_view text) {
  const auto is_name = [](std::string_view term) {
    return !term.empty() &&
           (std::isalpha(static_cast<unsigned char>(term[0])) != 0 || term[0] == '_');
  };
  if (text.find('+') == std::string_view::npos && !is_name(trimmed(text))) {
    return parse_size_range(text);
  }
  SizeBinding sum = 0;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find('+', start), text.size());
    const std::string_view term = trimmed(text.substr(start, end - start));
    if (is_name(term)) {
      sum.addends.emplace_back(term);
    } else {
      sum.range.min = sum.range.max += parse_size(term, text);
    }
    start = end + 1;
  }
  return sum;
}

}  // namespace whet
