#pragma once

#include <string_view>

#include "whet/codegen/program.h"

namespace whet::codegen {

/// Links a position-independent object that imports nothing into a Program's image.
Program link_image(std::string_view object, std::string_view entry);

}  // namespace whet::codegen
