// A kernel for a processor: a function, and one more for each of its parallel regions.
#pragma once

#include <string>

#include "vectors.h"

namespace whet::codegen {

/// Defines `int name(host, arguments...)`, which returns a Status. It is to be called in the mode
/// of Rounding::Nearest. Only a kernel with threads reads `host`: see threads.h.
llvm::Function* emit_kernel(llvm::Module& output, const ir::Function& function,
                            const Target& target, const std::string& name);

}  // namespace whet::codegen
