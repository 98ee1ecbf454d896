#pragma once

#include <array>
#include <string_view>

#include "whet/codegen/codegen.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace whet::codegen {

/// All that such a library imports, from the C library. The driver is loaded when it is first used.
inline constexpr std::array gpu_library_imports{"dlopen", "dlsym", "pthread_mutex_lock",
                                                "pthread_mutex_unlock"};

/// Defines, for a processor, the functions that run `module` on the GPU `target`.
void emit_gpu_library(llvm::Module& output, Module module, const Target& target,
                      std::string_view name);

}  // namespace whet::codegen
