#include <algorithm>
#include <array>

#include <llvm/IR/Module.h>

#include "cpu_check.h"
#include "link.h"
#include "machine.h"
#include "sequence.h"
#include "whet/codegen/codegen.h"
#include "whet/support/error.h"

namespace whet {
namespace {

using codegen::Builder;

/// The first members of a Runtime, as GNU's and LLVM's OpenMP libraries name them.
constexpr std::array openmp_functions{"GOMP_parallel", "omp_get_thread_num", "omp_get_num_threads"};
constexpr std::string_view openmp_library = "libgomp.so.1";

bool uses_threads(const Module& module) {
  return std::ranges::any_of(module.functions, [](const ir::Function& function) {
    return std::ranges::any_of(function.body, [](const ir::Instruction& instruction) {
      return std::holds_alternative<ir::Parallel>(instruction.action);
    });
  });
}

/// Declares a function. It is compiled for the bare architecture.
llvm::Function* exported(llvm::Module& output, const std::string& name, llvm::Type* result,
                         const std::vector<llvm::Type*>& parameters = {}) {
  llvm::Function* function =
      llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                             llvm::Function::ExternalLinkage, name, output);
  function->setDoesNotThrow();
  return function;
}

void begin_body(Builder& builder, llvm::Function* function) {
  builder.SetInsertPoint(llvm::BasicBlock::Create(builder.getContext(), "", function));
}

llvm::Value* read_only(llvm::Module& output, std::string_view name, llvm::Constant* value) {
  auto* global = llvm::cast<llvm::GlobalVariable>(output.getOrInsertGlobal(name, value->getType()));
  global->setInitializer(value);
  global->setConstant(true);
  global->setLinkage(llvm::GlobalValue::InternalLinkage);
  global->setAlignment(llvm::Align(buffer_alignment));
  return global;
}

llvm::Value* openmp_runtime(Builder& builder, llvm::Module& output) {
  std::vector<llvm::Constant*> members;
  members.reserve(openmp_functions.size());
  for (const char* name : openmp_functions) {
    members.push_back(exported(output, name, builder.getVoidTy()));
  }
  return read_only(output, "runtime", llvm::ConstantStruct::getAnon(members));
}

std::string library_object(Module module, const Target& target, std::string_view name) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> output = codegen::new_module(context, target);
  Builder builder(context);
  llvm::Type* pointer = builder.getPtrTy();

  llvm::Type* size = builder.getIntPtrTy(output->getDataLayout());
  begin_body(builder, exported(*output, fmt::format("{}_workspace_size", name), size));
  builder.CreateRet(llvm::ConstantInt::get(size, module.workspace_bytes));

  llvm::Function* run = exported(*output, fmt::format("{}_run", name), builder.getInt32Ty(),
                                 {pointer, pointer, pointer});
  begin_body(builder, run);
  llvm::Value* supported = codegen::emit_cpu_check(builder, target);
  llvm::BasicBlock* proceed = llvm::BasicBlock::Create(context, "", run);
  llvm::BasicBlock* refuse = llvm::BasicBlock::Create(context, "", run);
  builder.CreateCondBr(supported, proceed, refuse);
  Builder(refuse).CreateRet(builder.getInt32(static_cast<uint32_t>(Status::UnsupportedCpu)));

  builder.SetInsertPoint(proceed);
  codegen::Values buffers = codegen::load_pointers(builder, run->getArg(0), module.inputs);
  std::ranges::copy(codegen::load_pointers(builder, run->getArg(1), module.outputs),
                    std::back_inserter(buffers));
  buffers.push_back(read_only(
      *output, "weights",
      llvm::ConstantDataArray::getString(context, std::exchange(module.constants, {}), false)));
  buffers.push_back(run->getArg(2));
  llvm::Value* runtime = uses_threads(module) ? openmp_runtime(builder, *output)
                                              : llvm::Constant::getNullValue(pointer);
  builder.CreateRet(codegen::emit_calls(builder, module, target, buffers, runtime, Profiling::Off));
  return codegen::run_back_end(*output, target, codegen::Output::Object);
}

/// Linking against a stand-in records the need for the real library, whose target may be another.
codegen::SharedImport openmp_stand_in(const Target& target) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> output = codegen::new_module(context, target);
  Builder builder(context);
  for (const char* name : openmp_functions) {
    begin_body(builder, exported(*output, name, builder.getVoidTy()));
    builder.CreateRetVoid();
  }
  return {std::string(openmp_library),
          codegen::run_back_end(*output, target, codegen::Output::Object)};
}

}  // namespace

std::string compile_library(Module module, const Target& target, std::string_view name,
                            LibraryFormat format) {
  const bool threaded = uses_threads(module);
  std::string object = library_object(std::move(module), target, name);
  switch (format) {
    case LibraryFormat::Archive: return codegen::make_archive(fmt::format("{}.o", name), object);
    case LibraryFormat::Shared:
      return codegen::link_shared(std::move(object),
                                  threaded ? std::optional(openmp_stand_in(target)) : std::nullopt);
    case LibraryFormat::Object: break;
  }
  return object;
}

}  // namespace whet
