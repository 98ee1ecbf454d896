// The syntax of targets: every way of writing one comes down to a kind and its options.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace whet {

struct Description {
  std::string kind;  ///< "llvm" or "cuda".
  /// By name, without the dash. Lists are separated by commas.
  std::map<std::string, std::string, std::less<>> options;
};

/// Expands "host" and presets; options that follow them replace their own. Throws UserError.
Description parse_description(std::string_view text);

}  // namespace whet
