#pragma once

#include <string>

#include "whet/codegen/library.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace whet::codegen {

/// Defines, for a processor, the functions that run `module` on the GPU `target`. They load
/// the driver when it is first used.
LibraryObject define_gpu_library(llvm::Module& output, Module module, const Target& target,
                                 const std::string& name);

}  // namespace whet::codegen
