#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace whet {

/// The non-empty pieces of `text` between any of the `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string join(std::span<const std::string> pieces, std::string_view separator);
/// Without the spaces at either end.
std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);

/// What some editors put at the start of UTF-8 text.
inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
std::string_view without_byte_order_mark(std::string_view text);

/// The decimal integer that is the whole of `text`.
std::optional<int64_t> parse_integer(std::string_view text);

/// "\n  did you mean 'x'?" if one of `known` is close to `word`; otherwise empty.
std::string suggestion(std::string_view word, std::span<const std::string> known);

/// `text` with control characters other than newlines escaped, so a terminal shows it as text.
std::string printable(std::string_view text);

}  // namespace whet
