#include "threads.h"

#include <llvm/IR/Module.h>

#include "float_mode.h"
#include "symbols.h"
#include "whet/target/platform.h"

namespace whet::codegen {
namespace {

/// A host is an array of these, each as wide as a pointer.
enum HostMember : uint8_t { HostRuntime, HostMode, HostMembers };

/// `void fork(host, share, data, int threads)`, of which a module has one for each set of features.
llvm::Function* fork_function(llvm::Module& module, const Target& target) {
  const std::string name = "fork_in_host_mode." + Hash::of(llvm_features(target)).hex();
  if (llvm::Function* defined = module.getFunction(name)) {
    return defined;
  }
  Builder builder(module.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  auto* type = llvm::FunctionType::get(builder.getVoidTy(),
                                       {pointer, pointer, pointer, builder.getInt32Ty()}, false);
  llvm::Function* fork = new_function(module, type, target, name);
  builder.SetInsertPoint(&fork->getEntryBlock());
  llvm::Value* host = fork->getArg(0);
  llvm::Value* mode = builder.CreateLoad(size_type(builder), pointer_slot(builder, host, HostMode));
  in_float_mode(builder, mode, target, [&](llvm::Value*) {
    llvm::Value* no_flags = builder.getInt32(0);
    call_runtime(builder, runtime_of(builder, host), Service::Parallel,
                 {fork->getArg(1), fork->getArg(2), fork->getArg(3), no_flags});
  });
  builder.CreateRetVoid();
  return fork;
}

}  // namespace

bool uses_threads(const Module& module) {
  return std::ranges::any_of(module.functions, [](const ir::Function& function) {
    return std::ranges::any_of(function.body, [](const ir::Instruction& instruction) {
      return std::holds_alternative<ir::Parallel>(instruction.action);
    });
  });
}

llvm::Value* call_runtime(Builder& builder, llvm::Value* runtime, Service service,
                          const Values& arguments) {
  const bool answers = service == Service::ThreadNumber || service == Service::ThreadCount;
  llvm::Type* result = answers ? builder.getInt32Ty() : builder.getVoidTy();
  llvm::Value* member = pointer_slot(builder, runtime, static_cast<unsigned>(service));
  return call_pointer(builder, builder.CreateLoad(builder.getPtrTy(), member), result, arguments);
}

llvm::Value* new_host(Builder& builder, llvm::Value* runtime, llvm::Value* own_mode) {
  llvm::Value* host =
      local_variable(builder, llvm::ArrayType::get(builder.getPtrTy(), HostMembers));
  builder.CreateStore(runtime, pointer_slot(builder, host, HostRuntime));
  builder.CreateStore(own_mode, pointer_slot(builder, host, HostMode));
  return host;
}

llvm::Value* runtime_of(Builder& builder, llvm::Value* host) {
  return builder.CreateLoad(builder.getPtrTy(), pointer_slot(builder, host, HostRuntime));
}

void emit_fork(Builder& builder, llvm::Value* host, llvm::Function* share, llvm::Value* data,
               int threads, const Target& target) {
  builder.CreateCall(fork_function(*share->getParent(), target),
                     {host, share, data, builder.getInt32(threads)});
}

}  // namespace whet::codegen
