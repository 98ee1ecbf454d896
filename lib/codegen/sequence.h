#pragma once

#include "vectors.h"
#include "whet/codegen/codegen.h"

namespace whet::codegen {

/// Defines the module's kernels, calls them in order, and returns the status.
llvm::Value* emit_calls(Builder& builder, const Module& module, const Target& target,
                        const Values& buffers, llvm::Value* runtime, Profiling profiling);

/// Defines the kernels of a module for a GPU, and returns the launches that run it.
std::vector<Launch> emit_launches(llvm::Module& output, const Module& module, const Target& target);

/// The first `count` pointers of an array.
Values load_pointers(Builder& builder, llvm::Value* array, int count);

}  // namespace whet::codegen
