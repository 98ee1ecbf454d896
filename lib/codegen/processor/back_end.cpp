// On a processor, a module is one function that calls its kernels. The worker and a library's user
// each get an entry to it.
#include "back_end.h"

#include <llvm/IR/Module.h>

#include "image.h"
#include "library.h"
#include "machine.h"
#include "sequence.h"
#include "symbols.h"
#include "whet/codegen/board.h"
#include "whet/target/platform.h"

namespace whet::codegen {
namespace {

/// Defines an EntryPoint.
void define_entry(llvm::Module& output, const Module& module, const Target& target,
                  Profiling profiling) {
  Builder builder(output.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  auto* type =
      llvm::FunctionType::get(builder.getInt32Ty(), {pointer, pointer}, /*isVarArg=*/false);
  llvm::Function* entry = new_function(output, type, target, std::string(Program::entry_name));
  entry->setLinkage(llvm::Function::ExternalLinkage);
  builder.SetInsertPoint(&entry->getEntryBlock());
  const Values buffers = load_pointers(builder, entry->getArg(0), module.workspace_buffer() + 1);
  llvm::Value* runtime = entry->getArg(1);
  builder.CreateRet(emit_calls(builder, module, target, buffers, runtime, profiling));
}

class ProcessorBackEnd final : public BackEnd {
 public:
  int64_t reserved_workspace_bytes() const override { return 0; }

  std::vector<Launch> define_program(llvm::Module& output, const Module& module,
                                     const Target& target, Profiling profiling) const override {
    define_entry(output, module, target, profiling);
    return {};
  }

  Program make_image(llvm::Module& output, const Target& target) const override {
    const std::string object = machine_code(output, target, Output::Object);
    if (!is_microcontroller(target)) {
      return link_image(object, Program::entry_name);
    }
    Program program = program_for_board(object, target);
    program.code_bytes = loaded_bytes_of({.bytes = object});
    return program;
  }

  Target caller_of(const Target& target) const override { return target; }

  LibraryObject define_library(llvm::Module& output, LibraryContents contents) const override {
    return define_processor_library(output, contents);
  }
};

}  // namespace

const BackEnd& processor_back_end() {
  static const ProcessorBackEnd back_end;
  return back_end;
}

}  // namespace whet::codegen
