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

std::vector<Launch> emit_launches(llvm::Module& output, const Module& module,
                                  const Target& target) {
  std::vector<std::vector<Launch>> of_function;
  for (const ir::Function& function : module.functions) {
    std::vector<Launch>& own = of_function.emplace_back();
    for (const ir::Instruction& instruction : function.body) {
      const auto& launch = std::get<ir::Launch>(instruction.action);
      own.push_back({fmt::format("kernel{}_{}", of_function.size() - 1, own.size()),
                     static_cast<uint32_t>(launch.blocks), static_cast<uint32_t>(launch.threads),
                     static_cast<uint32_t>(launch.shared_bytes)});
      emit_launch(output, function, launch, target, own.back().kernel);
    }
  }
  std::vector<Launch> launches;
  for (uint32_t step = 0; step < module.calls.size(); ++step) {
    std::vector<Place> arguments = module.calls[step].arguments;
    for (Place& place : arguments) {
      place.offset += place.buffer == module.workspace_buffer() ? status_bytes : 0;
    }
    arguments.push_back({module.workspace_buffer()});
    for (const Launch& launch : of_function[module.calls[step].function]) {
      launches.push_back(launch);
      launches.back().arguments = arguments;
      launches.back().step = step;
    }
  }
  return launches;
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
