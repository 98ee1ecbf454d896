#include "whet/support/log.h"

#include <array>
#include <memory>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "whet/support/text.h"

namespace whet::log {
namespace {

struct Style {
  spdlog::level::level_enum severity;
  std::string_view prefix;
};

Style style_of(Level level) {
  constexpr std::array<Style, 4> styles{{{spdlog::level::debug, ""},
                                         {spdlog::level::info, ""},
                                         {spdlog::level::warn, "warning: "},
                                         {spdlog::level::err, "error: "}}};
  return styles[static_cast<size_t>(level)];
}

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("whet", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%v");
    return made;
  }();
  return instance;
}

}  // namespace

void set_level(Level level) {
  logger().set_level(style_of(level).severity);
}

bool shows(Level level) {
  return logger().should_log(style_of(level).severity);
}

void write(Level level, std::string_view message) {
  const Style style = style_of(level);
  logger().log(style.severity, std::string(style.prefix) + printable(message));
}

}  // namespace whet::log
