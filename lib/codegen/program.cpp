#include "image.h"
#include "kernel.h"
#include "machine.h"
#include "sequence.h"
#include "whet/codegen/codegen.h"

namespace whet {
namespace {

constexpr std::string_view entry_name = "entry";

void emit_entry(llvm::Module& output, const Module& module, const Target& target,
                Profiling profiling) {
  codegen::Builder builder(output.getContext());
  auto* type = llvm::FunctionType::get(builder.getInt32Ty(),
                                       {builder.getPtrTy(), builder.getPtrTy()}, false);
  llvm::Function* entry = codegen::new_function(output, type, target, std::string(entry_name));
  entry->setLinkage(llvm::Function::ExternalLinkage);
  builder.SetInsertPoint(&entry->getEntryBlock());
  const codegen::Values buffers =
      codegen::load_pointers(builder, entry->getArg(0), module.workspace_buffer() + 1);
  builder.CreateRet(
      codegen::emit_calls(builder, module, target, buffers, entry->getArg(1), profiling));
}

/// A module in LLVM's IR: its EntryPoint, or its GPU kernels. A context of its own keeps memory
/// flat.
struct Translation {
  Translation(const Module& module, const Target& target, Profiling profiling = Profiling::Off)
      : output(codegen::new_module(context, target)) {
    if (target.is_gpu()) {
      launches = codegen::emit_launches(*output, module, target);
    } else {
      emit_entry(*output, module, target, profiling);
    }
  }

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> output;
  std::vector<Launch> launches;
};

}  // namespace

Module module_of(Kernel kernel) {
  Module module{.inputs = kernel.function.arguments - 3, .outputs = 1, .calls = {{}}};
  for (int buffer = 0; buffer < kernel.function.arguments; ++buffer) {
    module.calls.front().arguments.push_back({buffer});
  }
  module.functions.push_back(std::move(kernel.function));
  module.constants = std::move(kernel.constants);
  module.workspace_bytes = kernel.workspace_bytes;
  return module;
}

int64_t workspace_bytes_on(const Target& target, const Module& module) {
  return module.workspace_bytes + (target.is_gpu() ? status_bytes : 0);
}

Program compile_program(Module module, const Target& target, Profiling profiling) {
  using enum codegen::Output;
  Translation translation(module, target, profiling);
  std::string code =
      codegen::run_back_end(*translation.output, target, target.is_gpu() ? Assembly : Object);
  Program program =
      target.is_gpu() ? Program{std::move(code)} : codegen::link_image(code, entry_name);
  program.constants = std::move(module.constants);
  program.workspace_bytes = workspace_bytes_on(target, module);
  program.launches = std::move(translation.launches);
  return program;
}

std::string emit_llvm(const Module& module, const Target& target) {
  std::string text;
  llvm::raw_string_ostream(text) << *Translation(module, target).output;
  return text;
}

std::string emit_assembly(const Module& module, const Target& target) {
  return codegen::run_back_end(*Translation(module, target).output, target,
                               codegen::Output::Assembly);
}

}  // namespace whet
