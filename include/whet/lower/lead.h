// How far a kernel's output may run into an input that nothing else needs.
#pragma once

#include <cstdint>
#include <vector>

#include "whet/lower/ir.h"

namespace whet::ir {

/// For each input, its lead: if it starts at least so many bytes after the output does, no store
/// reaches a byte of it that is yet to be loaded. With a lead of 0 the kernel works in place.
///
/// This follows the addresses through the loops, so it holds for any schedule. Empty for a kernel
/// with threads, or one that would take too long to follow.
std::vector<int64_t> leads_of(const Function& function);

}  // namespace whet::ir
