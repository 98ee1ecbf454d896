#include "sequence.h"

#include <llvm/IR/Module.h>

#include "float_mode.h"
#include "kernel.h"
#include "sizes.h"
#include "symbols.h"
#include "threads.h"
#include "warming.h"

namespace whet::codegen {
namespace {

std::string kernel_name(const std::string& prefix, size_t number) {
  return fmt::format("{}kernel{}", prefix, number);
}

/// Where a kernel's code begins. Functions lie in the order of their definition, so that is where
/// the one before it ends. After the last comes an empty function.
llvm::Function* start_of_kernel(llvm::Module& output, const std::string& name,
                                const Target& target) {
  llvm::Function* kernel = output.getFunction(name);
  if (kernel == nullptr) {
    auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(output.getContext()), false);
    kernel = new_function(output, type, target, name);
    Builder(&kernel->getEntryBlock()).CreateRetVoid();
  }
  return kernel;
}

/// The status of a call that is made only if `condition` holds.
llvm::Value* status_if(Builder& builder, llvm::Value* condition,
                       const std::function<llvm::Value*()>& call) {
  llvm::BasicBlock* skipping = builder.GetInsertBlock();
  llvm::BasicBlock* calling = nullptr;
  llvm::Value* returned = nullptr;
  emit_if(builder, condition, [&] {
    returned = call();
    calling = builder.GetInsertBlock();
  });
  llvm::PHINode* status = builder.CreatePHI(returned->getType(), /*NumReservedValues=*/2);
  status->addIncoming(status_code(builder, Status::Done), skipping);
  status->addIncoming(returned, calling);
  return status;
}

/// An array on the stack that can hold the sizes of any call. Null if none has any.
llvm::Value* room_for_sizes(Builder& builder, const Module& module) {
  size_t most = 0;
  for (const Module::Call& call : module.calls) {
    most = std::max(most, call.sizes.size());
  }
  return most == 0 ? nullptr
                   : local_variable(builder, llvm::ArrayType::get(builder.getInt64Ty(), most));
}

}  // namespace

llvm::Value* emit_calls(Builder& builder, const Module& module, const Target& target,
                        const Values& buffers, llvm::Value* runtime, Profiling profiling,
                        const std::string& prefix) {
  llvm::Module& output = *builder.GetInsertBlock()->getModule();
  std::vector<llvm::Function*> kernels;
  kernels.reserve(module.functions.size());
  for (const ir::Function& function : module.functions) {
    kernels.push_back(emit_kernel(output, function, target, kernel_name(prefix, kernels.size())));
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
    llvm::Value* own_sizes = room_for_sizes(builder, module);
    const auto sizes = [&] {
      return RunSizes(builder, module.size_table, buffers[module.inputs - 1]);
    };
    const auto make = [&](const Module::Call& call) {
      Values arguments{host};
      for (const auto& [buffer, offset] : call.arguments) {
        arguments.push_back(past(builder, buffers[buffer], offset));
      }
      if (!call.sizes.empty()) {
        sizes().store(call.sizes, own_sizes);
        arguments.insert(arguments.begin() + module.functions[call.function].signature.inputs,
                         own_sizes);
      }
      if (warms) {
        emit_warming(builder, start_of_kernel(output, kernel_name(prefix, call.function), target),
                     start_of_kernel(output, kernel_name(prefix, call.function + 1), target));
      }
      return builder.CreateCall(kernels[call.function], arguments);
    };
    mark();
    for (const Module::Call& call : module.calls) {
      const std::optional<SizeClass>& only = call.size_class;
      llvm::Value* returned = only ? status_if(builder, sizes().is_within(only->size, only->range),
                                               [&] { return make(call); })
                                   : make(call);
      // Done is 0, and kernels fail in only one way.
      status = builder.CreateOr(returned, status);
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
