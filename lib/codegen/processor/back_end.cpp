// On a processor, a module is one function that calls its kernels. The worker and a library's user
// each get an entry to it.
#include "back_end.h"

#include <algorithm>

#include <llvm/IR/Module.h>

#include "cpu_check.h"
#include "image.h"
#include "machine.h"
#include "routines.h"
#include "sequence.h"
#include "symbols.h"
#include "threads.h"
#include "weights.h"

namespace whet::codegen {
namespace {

constexpr std::string_view entry_name = "entry";

/// Defines an EntryPoint.
void define_entry(llvm::Module& output, const Module& module, const Target& target,
                  Profiling profiling) {
  Builder builder(output.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  auto* type =
      llvm::FunctionType::get(builder.getInt32Ty(), {pointer, pointer}, /*isVarArg=*/false);
  llvm::Function* entry = new_function(output, type, target, std::string(entry_name));
  entry->setLinkage(llvm::Function::ExternalLinkage);
  builder.SetInsertPoint(&entry->getEntryBlock());
  const Values buffers = load_pointers(builder, entry->getArg(0), module.workspace_buffer() + 1);
  llvm::Value* runtime = entry->getArg(1);
  builder.CreateRet(emit_calls(builder, module, target, buffers, runtime, profiling));
}

/// Takes what NAME_run does. Being a function of its own keeps all of it behind the CPU's check.
llvm::Function* define_sequence(llvm::Module& output, const Module& module, const Target& target) {
  Builder builder(output.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  llvm::Function* sequence =
      declare(output, "sequence", builder.getInt32Ty(), {pointer, pointer, pointer});
  sequence->setLinkage(llvm::Function::InternalLinkage);
  begin_body(builder, sequence);
  llvm::Value* inputs = sequence->getArg(0);
  llvm::Value* outputs = sequence->getArg(1);
  llvm::Value* workspace = sequence->getArg(2);

  Values buffers = load_pointers(builder, inputs, module.inputs);
  std::ranges::copy(load_pointers(builder, outputs, module.outputs), std::back_inserter(buffers));
  buffers.push_back(define_weights(output));
  buffers.push_back(workspace);
  llvm::Value* runtime = llvm::Constant::getNullValue(pointer);
  if (uses_threads(module)) {
    runtime = Routines(output, "openmp").find("runtime");
  }
  builder.CreateRet(emit_calls(builder, module, target, buffers, runtime, Profiling::Off));
  return sequence;
}

void define_run(llvm::Module& output, const std::string& name, llvm::Function* sequence,
                const Target& target) {
  Builder builder(output.getContext());
  llvm::Function* run =
      declare(output, name, builder.getInt32Ty(), sequence->getFunctionType()->params());
  begin_body(builder, run);
  emit_if(builder, builder.CreateNot(emit_cpu_check(builder, target)),
          [&] { builder.CreateRet(status_code(builder, Status::UnsupportedCpu)); });
  llvm::CallInst* status = builder.CreateCall(sequence, arguments_of(run));
  status->setTailCall();
  builder.CreateRet(status);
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
    return link_image(machine_code(output, target, Output::Object), entry_name);
  }

  Target caller_of(const Target& target) const override { return target; }

  LibraryObject define_library(llvm::Module& output, Module module, const Target& target,
                               const std::string& name) const override {
    define_size(output, name + "_workspace_size", module.workspace_bytes);
    define_run(output, name + "_run", define_sequence(output, module, target), target);
    return {.name = name,
            .weights = std::move(module.constants),
            .workspace_bytes = module.workspace_bytes};
  }
};

}  // namespace

const BackEnd& processor_back_end() {
  static const ProcessorBackEnd back_end;
  return back_end;
}

}  // namespace whet::codegen
