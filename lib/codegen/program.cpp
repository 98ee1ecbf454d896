#include "image.h"
#include "kernel.h"
#include "machine.h"
#include "sequence.h"
#include "whet/codegen/codegen.h"

namespace whet {
namespace {

constexpr std::string_view entry_name = "entry";

/// Hands `use` the module's EntryPoint in LLVM's IR. A context of its own keeps memory flat.
std::string with_llvm(const Module& module, const Target& target, Profiling profiling,
                      const std::function<std::string(llvm::Module&)>& use) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> output = codegen::new_module(context, target);
  codegen::Builder builder(context);
  auto* type = llvm::FunctionType::get(builder.getInt32Ty(),
                                       {builder.getPtrTy(), builder.getPtrTy()}, false);
  llvm::Function* entry = codegen::new_function(*output, type, target, std::string(entry_name));
  entry->setLinkage(llvm::Function::ExternalLinkage);
  builder.SetInsertPoint(&entry->getEntryBlock());
  const codegen::Values buffers =
      codegen::load_pointers(builder, entry->getArg(0), module.workspace_buffer() + 1);
  builder.CreateRet(
      codegen::emit_calls(builder, module, target, buffers, entry->getArg(1), profiling));
  return use(*output);
}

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

Program compile_program(Module module, const Target& target, Profiling profiling) {
  const std::string object = with_llvm(module, target, profiling, [&](llvm::Module& output) {
    return codegen::run_back_end(output, target, codegen::Output::Object);
  });
  Program program = codegen::link_image(object, entry_name);
  program.constants = std::move(module.constants);
  program.workspace_bytes = module.workspace_bytes;
  return program;
}

std::string emit_llvm(const Module& module, const Target& target) {
  return with_llvm(module, target, Profiling::Off, [](llvm::Module& output) {
    std::string text;
    llvm::raw_string_ostream(text) << output;
    return text;
  });
}

std::string emit_assembly(const Module& module, const Target& target) {
  return with_llvm(module, target, Profiling::Off, [&](llvm::Module& output) {
    return codegen::run_back_end(output, target, codegen::Output::Assembly);
  });
}

}  // namespace whet
