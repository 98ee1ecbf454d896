#include "library.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/IR/Module.h>

#include "cpu_check.h"
#include "exported.h"
#include "routines.h"
#include "sequence.h"
#include "sizes.h"
#include "symbols.h"
#include "threads.h"
#include "weights.h"

namespace whet::codegen {
namespace {

/// What the header has for each target of a library that has several.
constexpr std::string_view declaration_layout = R"(
/* {name}_call() with the code for "{target}", whichever target would be chosen. */
int {entry}(int64_t* sizes, void* state, const void* const* inputs, void* const* outputs,
    void* workspace);
)";

class LibraryWriter {
 public:
  LibraryWriter(llvm::Module& output, const LibraryContents& contents)
      : output_(output), contents_(contents), builder_(output.getContext()) {}

  LibraryObject write() {
    const std::string& name = contents_.name;
    const Module& first = contents_.editions.front().module;
    LibraryObject object{.name = name, .weights = first.constants};
    llvm::Value* weights = define_weights(output_);
    for (const Edition& edition : contents_.editions) {
      object.workspace_bytes = std::max(object.workspace_bytes, edition.module.workspace_bytes);
      define_sequence(edition, weights);
    }
    define_size(output_, name + "_workspace_size", object.workspace_bytes);
    define_target();

    const size_t count = sequences_.size();
    if (first.has_sizes()) {
      resolver_ = define_resolver(output_, name + "_resolve_sizes", first);
    } else if (!first.has_state()) {
      define_run();
    }
    define_call(name + "_call", 0, count);
    for (size_t i = 0; i < count && count > 1; ++i) {
      define_call(entry_of_edition(name, i), i, i + 1);
      object.declarations += fmt::format(fmt::runtime(declaration_layout), fmt::arg("name", name),
                                         fmt::arg("entry", entry_of_edition(name, i)),
                                         fmt::arg("target", contents_.editions[i].target.cpu));
    }
    return object;
  }

 private:
  /// Takes the inputs, the outputs, the workspace, and any sizes and state. Being a function of its
  /// own keeps all of it behind the CPU's check.
  void define_sequence(const Edition& edition, llvm::Value* weights) {
    const auto& [target, module] = edition;
    const std::string prefix =
        sequences_.empty() ? "" : fmt::format("edition{}.", sequences_.size());
    const int extras = (module.has_sizes() ? 1 : 0) + (module.has_state() ? 1 : 0);
    constexpr int always = 3;
    llvm::Function* sequence =
        declare(output_, prefix + "sequence", builder_.getInt32Ty(),
                std::vector<llvm::Type*>(always + extras, builder_.getPtrTy()));
    sequence->setLinkage(llvm::Function::InternalLinkage);
    begin_body(builder_, sequence);
    Values buffers = load_pointers(builder_, sequence->getArg(0), module.inputs);
    std::ranges::copy(load_pointers(builder_, sequence->getArg(1), module.outputs - extras),
                      std::back_inserter(buffers));
    for (int extra = 0; extra < extras; ++extra) {
      buffers.push_back(sequence->getArg(always + extra));
    }
    buffers.push_back(weights);
    buffers.push_back(sequence->getArg(2));
    llvm::Value* runtime = llvm::Constant::getNullValue(builder_.getPtrTy());
    if (uses_threads(module)) {
      runtime = Routines(output_, "openmp").find("runtime");
    }
    builder_.CreateRet(
        emit_calls(builder_, module, target, buffers, runtime, Profiling::Off, prefix));
    sequences_.push_back(sequence);
  }

  /// Returns what `answer` makes of the first of these editions that the processor can run.
  void emit_choice(size_t begin, size_t end, const std::function<llvm::Value*(size_t)>& answer,
                   llvm::Value* otherwise) {
    for (size_t i = begin; i < end; ++i) {
      emit_if(builder_, emit_cpu_check(builder_, contents_.editions[i].target),
              [&] { builder_.CreateRet(answer(i)); });
    }
    builder_.CreateRet(otherwise);
  }

  void emit_dispatch(size_t begin, size_t end, const Values& arguments) {
    const auto call = [&](size_t edition) {
      llvm::CallInst* status = builder_.CreateCall(sequences_[edition], arguments);
      status->setTailCall();
      return status;
    };
    emit_choice(begin, end, call, status_code(builder_, Status::UnsupportedCpu));
  }

  void define_target() {
    const std::string name = contents_.name + "_target";
    begin_optional(builder_, output_, name, builder_.getPtrTy());
    const auto text = [&](size_t edition) {
      return optional_text(output_, name, contents_.editions[edition].label());
    };
    emit_choice(0, sequences_.size(), text, llvm::Constant::getNullValue(builder_.getPtrTy()));
  }

  void define_run() {
    llvm::Function* run = declare(output_, contents_.name + "_run", builder_.getInt32Ty(),
                                  sequences_.front()->getFunctionType()->params());
    begin_body(builder_, run);
    emit_dispatch(0, sequences_.size(), arguments_of(run));
  }

  void define_call(const std::string& name, size_t begin, size_t end) {
    const Values given = arguments_of(begin_optional(builder_, output_, name, builder_.getInt32Ty(),
                                                     parameters_of_call(builder_)));
    llvm::Value* sizes = given.front();
    Values arguments(given.begin() + 2, given.end());
    if (resolver_ != nullptr) {
      llvm::Value* status = builder_.CreateCall(resolver_, {sizes});
      emit_if(builder_, builder_.CreateIsNotNull(status), [&] { builder_.CreateRet(status); });
      arguments.push_back(sizes);
    }
    if (contents_.editions.front().module.has_state()) {
      arguments.push_back(given[1]);
    }
    emit_dispatch(begin, end, arguments);
  }

  llvm::Module& output_;
  const LibraryContents& contents_;
  Builder builder_;
  std::vector<llvm::Function*> sequences_;
  llvm::Function* resolver_ = nullptr;
};

}  // namespace

LibraryObject define_processor_library(llvm::Module& output, const LibraryContents& contents) {
  return LibraryWriter(output, contents).write();
}

}  // namespace whet::codegen
