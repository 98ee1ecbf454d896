#pragma once

#include "whet/lower/ir.h"
#include "whet/support/hash.h"

namespace whet::ir {

/// Covers all that `==` compares, and is the same on every run. It changes with the IR, and so has
/// no place in a log.
Hash hash_of(const Function& function);

}  // namespace whet::ir
