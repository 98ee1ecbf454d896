// Objects into libraries, with no tool but whet.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace whet::codegen {

/// A shared library to depend on, as its name and an object that defines its symbols.
struct SharedImport {
  std::string soname;
  std::string object;
};

std::string link_shared(std::string object, const std::optional<SharedImport>& import);
std::string make_archive(const std::string& member, std::string_view object);

}  // namespace whet::codegen
