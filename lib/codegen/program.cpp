#include <llvm/IR/Module.h>

#include "back_end.h"
#include "machine.h"
#include "whet/codegen/codegen.h"

namespace whet {
namespace {

/// A module in LLVM's IR. A context of its own keeps memory flat.
struct Translation {
  Translation(const Module& module, const Target& target, Profiling profiling = Profiling::Off)
      : back_end(codegen::back_end_for(target)),
        output(codegen::new_module(context, target)),
        launches(back_end.define_program(*output, module, target, profiling)) {}

  const codegen::BackEnd& back_end;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> output;
  std::vector<Launch> launches;
};

}  // namespace

int64_t workspace_bytes_on(const Target& target, const Module& module) {
  return codegen::back_end_for(target).reserved_workspace_bytes() + module.workspace_bytes;
}

Program compile_program(Module module, const Target& target, Profiling profiling) {
  Translation translation(module, target, profiling);
  Program program = translation.back_end.make_image(*translation.output, target);
  program.constants = std::move(module.constants);
  program.workspace_bytes = workspace_bytes_on(target, module);
  program.marked_steps = profiling == Profiling::MarkCalls ? module.steps.size() : 0;
  program.launches = std::move(translation.launches);
  return program;
}

std::string emit_llvm(const Module& module, const Target& target) {
  std::string text;
  llvm::raw_string_ostream(text) << *Translation(module, target).output;
  return text;
}

std::string emit_assembly(const Module& module, const Target& target) {
  return codegen::machine_code(*Translation(module, target).output, target,
                               codegen::Output::Assembly);
}

}  // namespace whet
