#include "sequence.h"

#include "float_mode.h"
#include "kernel.h"
#include "symbols.h"
#include "threads.h"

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
  const bool is_threaded = uses_threads(module);
  llvm::Value* status = status_code(builder, Status::Done);
  const auto call_all = [&](llvm::Value* own_mode) {
    llvm::Value* host = is_threaded ? new_host(builder, runtime, own_mode)
                                    : llvm::Constant::getNullValue(builder.getPtrTy());
    mark();
    for (const Module::Call& call : module.calls) {
      Values arguments{host};
      for (const auto& [buffer, offset] : call.arguments) {
        arguments.push_back(
            builder.CreateConstGEP1_64(builder.getInt8Ty(), buffers[buffer], offset));
      }
      // Done is 0, and kernels fail in only one way.
      status = builder.CreateOr(builder.CreateCall(kernels[call.function], arguments), status);
      mark();
    }
  };
  // Firmware that runs only integer models need not have switched its floating-point unit on.
  if (is_threaded || std::ranges::any_of(module.functions, uses_floats)) {
    in_float_mode(builder, float_mode(builder, Rounding::Nearest, target), target, call_all);
  } else {
    call_all(nullptr);
  }
  return status;
}

}  // namespace whet::codegen
