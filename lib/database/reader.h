// A log file, line by line.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "line.h"

namespace whet {

/// Receives a line and the text that it was read from.
using LineVisitor = std::function<void(Line line, std::string_view text)>;

/// Visits every line that is not blank, and warns of those that are damaged or newer. Throws
/// UserError if the file is unreadable or is no log.
void read_log(const std::filesystem::path& path, LineParser& parser, const LineVisitor& visit);

/// Throws as read_log() does, but reads no more than it takes to tell, and warns of nothing.
void check_is_log(const std::filesystem::path& path);

}  // namespace whet
