#include "sequence.h"

#include "kernel.h"
#include "whet/support/error.h"

namespace whet::codegen {

llvm::Value* emit_calls(Builder& builder, const Module& module, const Target& target,
                        const Values& buffers, llvm::Value* runtime, Profiling profiling) {
  std::vector<llvm::Function*> kernels;
  kernels.reserve(module.functions.size());
  for (const ir::Function& function : module.functions) {
    kernels.push_back(emit_kernel(*builder.GetInsertBlock()->getModule(), function, target,
                                  fmt::format("kernel{}", kernels.size())));
  }
  int boundary = 0;
  const auto mark = [&] {
    if (profiling == Profiling::MarkCalls) {
      call_runtime(builder, runtime, Service::Mark, {builder.getInt32(boundary++)});
    }
  };
  mark();
  llvm::Value* status = builder.getInt32(0);
  for (const Module::Call& call : module.calls) {
    Values arguments{runtime};
    for (const auto& [buffer, offset] : call.arguments) {
      arguments.push_back(builder.CreateConstGEP1_64(builder.getInt8Ty(), buffers[buffer], offset));
    }
    status = builder.CreateOr(builder.CreateCall(kernels[call.function], arguments), status);
    mark();
  }
  return status;
}

Values load_pointers(Builder& builder, llvm::Value* array, int count) {
  Values pointers;
  for (int i = 0; i < count; ++i) {
    pointers.push_back(builder.CreateLoad(
        builder.getPtrTy(), builder.CreateConstGEP1_32(builder.getPtrTy(), array, i)));
  }
  return pointers;
}

}  // namespace whet::codegen
