// Messages for people. All go to stderr.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace whet::log {

enum class Level : uint8_t { Detail, Note, Warning, Error };

/// Hides messages below `level`. It starts as Note.
void set_level(Level level);
bool shows(Level level);
void write(Level level, std::string_view message);

template <typename... Args>
void detail(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Detail, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void note(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Note, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Warning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace whet::log
