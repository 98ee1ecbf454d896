#include "sequence.h"

#include <llvm/IR/Module.h>

#include "float_mode.h"
#include "kernel.h"
#include "symbols.h"
#include "threads.h"
#include "warming.h"

namespace whet::codegen {
namespace {

std::string kernel_name(size_t number) {
  return fmt::format("kernel{}", number);
}

/// Where a kernel's code begins. Functions lie in the order of their definition, so that is where
/// the one before it ends. After the last comes an empty function.
llvm::Function* start_of_kernel(llvm::Module& output, size_t number, const Target& target) {
  llvm::Function* kernel = output.getFunction(kernel_name(number));
  if (kernel == nullptr) {
    auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(output.getContext()), false);
    kernel = new_function(output, type, target, kernel_name(number));
    Builder(&kernel->getEntryBlock()).CreateRetVoid();
  }
  return kernel;
}

}  // namespace

llvm::Value* emit_calls(Builder& builder, const Module& module, const Target& target,
                        const Values& buffers, llvm::Value* runtime, Profiling profiling) {
  llvm::Module& output = *builder.GetInsertBlock()->getModule();
  std::vector<llvm::Function*> kernels;
  kernels.reserve(module.functions.size());
  for (const ir::Function& function : module.functions) {
    kernels.push_back(emit_kernel(output, function, target, kernel_name(kernels.size())));
  }
  const bool warms = needs_warming(module, target);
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
      if (warms) {
        emit_warming(builder, start_of_kernel(output, call.function, target),
                     start_of_kernel(output, call.function + 1, target));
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
