// The files of runtime/, compiled. runtime/embed.cmake writes the definition.
#pragma once

#include <span>
#include <string_view>

namespace whet::codegen {

struct Bitcode {
  std::string_view file;  ///< Without its ending.
  unsigned pointer_bits;
  std::span<const unsigned char> bytes;
};

std::span<const Bitcode> embedded_bitcode();

}  // namespace whet::codegen
