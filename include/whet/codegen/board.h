// Code for a microcontroller. It is compiled for a fixed address, as firmware is, and so it is
// linked only once the board has said where its memory lies.
#pragma once

#include <string>

#include "whet/codegen/program.h"
#include "whet/target/target.h"

namespace whet {

/// `file` is an ELF object or an archive of one. Without a `library_name`, it has an EntryPoint of
/// the name Program::entry_name. The program's other fields are left to the caller.
Program program_for_board(std::string file, const Target& target, std::string library_name = "");

}  // namespace whet
