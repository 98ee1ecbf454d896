// The instructions of NVIDIA's GPUs, in LLVM's IR.
#pragma once

#include <string>

#include "vectors.h"

namespace whet::codegen {

/// Declares a kernel of `pointers` arguments, the first `read_only` of which it never writes.
/// Throws UserError if a GPU cannot take so many.
llvm::Function* new_gpu_kernel(llvm::Module& module, const std::string& name, int pointers,
                               int read_only, int64_t threads);

llvm::Value* block_number(Builder& builder);
llvm::Value* thread_number(Builder& builder);
llvm::Value* shared_memory(Builder& builder);

llvm::Value* emit_mma(Builder& builder, const Intrinsic& intrinsic, llvm::Value* sum,
                      llvm::Value* left, llvm::Value* right);
llvm::Value* emit_load_fragment(Builder& builder, llvm::Type* type, llvm::Value* row);
llvm::Value* emit_exchange(Builder& builder, llvm::Value* value, int distance);

void emit_copy(Builder& builder, llvm::Value* to, llvm::Value* from, int bytes);
void emit_commit(Builder& builder);
/// Waits for all of the thread's batches of copies but the latest `pending`.
void emit_wait(Builder& builder, int pending);
void emit_barrier(Builder& builder);

}  // namespace whet::codegen
