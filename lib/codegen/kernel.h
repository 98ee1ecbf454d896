#pragma once

#include <string>

#include <llvm/IR/Module.h>

#include "vectors.h"

namespace whet::codegen {

/// Defines `int name(const Runtime*, arguments...)`, which returns a Status.
llvm::Function* emit_kernel(llvm::Module& module, const ir::Function& function,
                            const Target& target, const std::string& name);

/// Defines the GPU kernel `name(arguments..., int* status)` for one of the function's launches.
void emit_launch(llvm::Module& module, const ir::Function& function, const ir::Launch& launch,
                 const Target& target, const std::string& name);

/// A function with an entry block, which may use all the target's features.
llvm::Function* new_function(llvm::Module& module, llvm::FunctionType* type, const Target& target,
                             const std::string& name);

/// The members of a Runtime, in their order.
enum class Service : uint8_t { Parallel, ThreadNumber, ThreadCount, Mark };

llvm::Value* call_runtime(Builder& builder, llvm::Value* runtime, Service service,
                          const Values& arguments);

}  // namespace whet::codegen
