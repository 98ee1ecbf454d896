#include <algorithm>
#include <array>

#include <llvm/IR/Module.h>

#include "cpu_check.h"
#include "gpu_library.h"
#include "link.h"
#include "machine.h"
#include "sequence.h"
#include "symbols.h"
#include "whet/codegen/codegen.h"
#include "whet/support/error.h"

namespace whet {
namespace {

using codegen::begin_body;
using codegen::Builder;
using codegen::declare;
using codegen::read_only;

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

llvm::Value* openmp_runtime(Builder& builder, llvm::Module& output) {
  std::vector<llvm::Constant*> members;
  members.reserve(openmp_functions.size());
  for (const char* name : openmp_functions) {
    members.push_back(declare(output, name, builder.getVoidTy()));
  }
  return read_only(output, "runtime", llvm::ConstantStruct::getAnon(members));
}

void emit_cpu_library(llvm::Module& output, Module module, const Target& target,
                      std::string_view name) {
  llvm::LLVMContext& context = output.getContext();
  Builder builder(context);
  llvm::Type* pointer = builder.getPtrTy();
  codegen::define_size(output, fmt::format("{}_workspace_size", name), module.workspace_bytes);

  llvm::Function* run = declare(output, fmt::format("{}_run", name), builder.getInt32Ty(),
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
  buffers.push_back(read_only(output, "weights", std::exchange(module.constants, {})));
  buffers.push_back(run->getArg(2));
  llvm::Value* runtime = uses_threads(module) ? openmp_runtime(builder, output)
                                              : llvm::Constant::getNullValue(pointer);
  builder.CreateRet(codegen::emit_calls(builder, module, target, buffers, runtime, Profiling::Off));
}

std::string object_for(const Target& processor, const std::function<void(llvm::Module&)>& emit) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> output = codegen::new_module(context, processor);
  emit(*output);
  return codegen::run_back_end(*output, processor, codegen::Output::Object);
}

/// Linking against a stand-in records the need for the real library, whose target may be another.
codegen::SharedImport stand_in(std::string_view soname, std::span<const char* const> functions,
                               const Target& processor) {
  return {std::string(soname), object_for(processor, [&](llvm::Module& output) {
            Builder builder(output.getContext());
            for (const char* name : functions) {
              begin_body(builder, declare(output, name, builder.getVoidTy()));
              builder.CreateRetVoid();
            }
          })};
}

}  // namespace

std::string compile_library(Module module, const Target& target, std::string_view name,
                            LibraryFormat format) {
  const Target processor = target.is_gpu() ? host_target() : target;
  std::optional<codegen::SharedImport> import;
  if (format == LibraryFormat::Shared && target.is_gpu()) {
    import = stand_in("libc.so.6", codegen::gpu_library_imports, processor);
  } else if (format == LibraryFormat::Shared && uses_threads(module)) {
    import = stand_in(openmp_library, openmp_functions, processor);
  }
  const auto emit = target.is_gpu() ? codegen::emit_gpu_library : emit_cpu_library;
  std::string object = object_for(
      processor, [&](llvm::Module& output) { emit(output, std::move(module), target, name); });
  switch (format) {
    case LibraryFormat::Archive: return codegen::make_archive(fmt::format("{}.o", name), object);
    case LibraryFormat::Shared: return codegen::link_shared(std::move(object), import);
    case LibraryFormat::Object: break;
  }
  return object;
}

}  // namespace whet
