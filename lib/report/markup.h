// HTML in which only string literals are markup. All else is escaped on its way in, so a name from
// a model or a log cannot be obeyed by mistake.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include <fmt/format.h>

#include "whet/report/table.h"

namespace whet::report {

struct Markup {
  std::string source;

  Markup& operator+=(const Markup& more) {
    source += more.source;
    return *this;
  }
};

/// Safe between tags, and in an attribute's quotes.
std::string escape(std::string_view text);

inline std::string_view inserted(const Markup& markup) {
  return markup.source;
}

inline std::string inserted(std::string_view text) {
  return escape(text);
}

template <typename Number>
  requires std::is_arithmetic_v<Number>
Number inserted(Number number) {
  return number;
}

template <typename... Args>
Markup html(fmt::format_string<decltype(inserted(std::declval<const Args&>()))...> format,
            const Args&... args) {
  return {fmt::format(format, inserted(args)...)};
}

Markup html_of(const Table& table);

}  // namespace whet::report
