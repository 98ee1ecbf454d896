// Large files, read without being copied into memory.
//
// A mapping shows the file as it is now, not as it was when it was opened. Renaming another file
// over it, or deleting it, does no harm. Rewriting it in place does, and the last two functions
// keep that from becoming a wrong result or a crash.
#pragma once

#include <cstdint>
#include <filesystem>

#include "whet/support/bytes.h"

namespace whet {

/// The whole of a file, aligned for any number, with the errors of read_file(). A small file, a
/// pipe or a device is read instead of mapped.
Bytes map_file(const std::filesystem::path& path, uint64_t limit);

/// Throws UserError, naming the file, if one that is still mapped has been written to since. Call
/// it after the last use of the bytes, and before keeping what was made from them.
void require_unchanged_mappings();

/// From now on, reading a part of a mapped file that has been cut off prints an error and ends the
/// process at once with `status`. This handles SIGBUS, so it is for a program's main() only.
void exit_on_truncated_mappings(int status);

}  // namespace whet
