// Names for common machines.
#pragma once

#include <span>
#include <string_view>

namespace whet {

struct Preset {
  std::string_view name;
  std::string_view description;
  std::string_view definition;  ///< In the string form.
};

std::span<const Preset> presets();

}  // namespace whet
