// Working through large data a chunk at a time, so that memory stays low and a deadline is noticed.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "whet/support/bytes.h"
#include "whet/support/deadline.h"
#include "whet/support/hash.h"

namespace whet {

/// Calls `take` with the bytes in order, a few megabytes at most at a time. What lies in a file is
/// paged out behind it.
void for_each_chunk(const Rope& rope, const std::function<void(std::string_view)>& take);

/// The same as Hash::of(rope.joined()).
Hash hash_of(const Rope& rope);

/// The same bytes in a nameless temporary file, where they take memory only while they are read.
/// Throws EnvironmentError or OutOfTime.
Rope spilled(const Rope& rope, const Deadline& deadline = {});

/// `size` bytes of 0. Throws OutOfTime, since fresh memory can take seconds a gigabyte to touch.
std::string zero_bytes(int64_t size, const Deadline& deadline);

}  // namespace whet
