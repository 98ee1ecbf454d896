// How kernels get their threads.
#pragma once

#include "vectors.h"
#include "whet/codegen/codegen.h"

namespace whet::codegen {

bool uses_threads(const Module& module);

/// The members of a Runtime, in their order.
enum class Service : uint8_t { Parallel, ThreadNumber, ThreadCount, Mark };

llvm::Value* call_runtime(Builder& builder, llvm::Value* runtime, Service service,
                          const Values& arguments);

/// What a kernel with threads must know of the program that calls it: a Runtime, and the
/// floating-point mode that the calling thread came with.
llvm::Value* new_host(Builder& builder, llvm::Value* runtime, llvm::Value* own_mode);
llvm::Value* runtime_of(Builder& builder, llvm::Value* host);

/// Has a team of up to `threads` call `share(data)`. Threads that are started for it inherit their
/// starter's floating-point mode and outlive the call, so this happens in the host's own mode.
void emit_fork(Builder& builder, llvm::Value* host, llvm::Function* share, llvm::Value* data,
               int threads, const Target& target);

}  // namespace whet::codegen
