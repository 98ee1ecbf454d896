// Files that are made from the table of commands, so that they cannot fall behind it.
#pragma once

#include <string>

namespace whet::cli {

std::string bash_completion();
std::string zsh_completion();
std::string man_page();

}  // namespace whet::cli
