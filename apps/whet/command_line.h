#pragma once

#include <optional>
#include <span>

#include "commands.h"
#include "options.h"

namespace whet::cli {

struct Invocation {
  const Command* command = nullptr;
  Options options;
};

/// Reads main()'s arguments, and the configuration file that they name. Returns nothing if they ask
/// for help or the version, which it prints. Throws UserError.
std::optional<Invocation> parse_command_line(std::span<char*> arguments);

}  // namespace whet::cli
