// The three ways in which whet fails. A message names the thing, the cause and, on a second line
// indented by two spaces, the way out.
#pragma once

#include <stdexcept>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "whet/support/text.h"

namespace whet {

class Error : public std::runtime_error {
 public:
  /// Control characters are escaped, since a zero byte in a name would end what().
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(printable(fmt::format(format, std::forward<Args>(args)...))) {}
};

/// Bad usage or input: exit status 2.
class UserError : public Error {
 public:
  using Error::Error;
};

/// The machine let us down (a full disk, a lost worker): exit status 3.
class EnvironmentError : public Error {
 public:
  using Error::Error;
};

/// A bug in whet: exit status 3.
class InternalError : public Error {
 public:
  using Error::Error;
};

/// States an invariant. It is checked in every build.
inline void ensure(bool holds, std::string_view otherwise) {
  if (!holds) {
    throw InternalError("{}", otherwise);
  }
}

/// Runs `action`, and puts "`place`: " before the message of any UserError that it throws.
template <typename Action>
decltype(auto) in_context(std::string_view place, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const UserError& error) {
    throw UserError("{}: {}", place, error.what());
  }
}

}  // namespace whet
