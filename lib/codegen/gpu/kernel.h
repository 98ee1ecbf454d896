// A kernel for a GPU: a function for each of its launches.
#pragma once

#include <string>
#include <vector>

#include "whet/lower/ir.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace whet::codegen {

/// Defines `name(arguments..., int* status)` for one of the function's launches. A GPU takes few
/// arguments, so it has only those that it uses. Returns their numbers, in order.
std::vector<int> emit_launch(llvm::Module& output, const ir::Function& function,
                             const ir::Launch& launch, const Target& target,
                             const std::string& name);

}  // namespace whet::codegen
