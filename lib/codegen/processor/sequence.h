// Calling a module's kernels, one after another.
#pragma once

#include "vectors.h"
#include "whet/codegen/codegen.h"

namespace whet::codegen {

/// Defines the module's kernels, calls them in order, and returns the status. Their names start
/// with `prefix`.
llvm::Value* emit_calls(Builder& builder, const Module& module, const Target& target,
                        const Values& buffers, llvm::Value* runtime, Profiling profiling,
                        const std::string& prefix = "");

}  // namespace whet::codegen
