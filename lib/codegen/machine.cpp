#include "machine.h"

#include <cstdlib>
#include <map>

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include "instruction_set.h"
#include "whet/support/error.h"
#include "whet/support/log.h"
#include "whet/target/capabilities.h"
#include "whet/target/platform.h"

namespace whet::codegen {
namespace {

/// Scheduling again after registers are allocated looks for parallelism that a tile already has.
constexpr LlvmOption no_second_scheduling{"disable-post-ra", "true"};

/// What a core that runs in order is better off without, since each takes registers from a tile's
/// sums: to start loads early, to hold constants, and for more pointers than advance_pointers().
constexpr auto passes_against_order = std::to_array<std::string_view>({
    "Machine Instruction Scheduler",
    "Constant Hoisting",
    "Canonicalize Freeze Instructions in Loops",
    "Loop Strength Reduction",
});

std::vector<LlvmOption> llvm_options() {
  std::vector options{no_second_scheduling};
  for (const InstructionSet* set : instruction_sets()) {
    options.insert(options.end(), set->llvm_options.begin(), set->llvm_options.end());
  }
  return options;
}

/// LLVM cannot be unwound through. Logs and outputs are whole at every moment, so leaving is safe.
void exit_on_fatal_error(void* /*data*/, const char* reason, bool /*diagnose*/) {
  constexpr int status_of_a_bug = 3;
  log::write(log::Level::Error, fmt::format("LLVM failed: {}\n  this is a bug in whet", reason));
  std::_Exit(status_of_a_bug);
}

/// Returns the options that LLVM does not know.
std::vector<std::string> start_llvm() {
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
  llvm::InitializeAllAsmParsers();
  llvm::install_fatal_error_handler(exit_on_fatal_error);
  std::vector<std::string> unknown;
  for (const auto& [name, value] : llvm_options()) {
    if (llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup(name)) {
      option->addOccurrence(/*pos=*/0, name, value);
      option->removeArgument();  // Each run of lld resets all options that it can find.
    } else {
      unknown.emplace_back(name);
    }
  }
  return unknown;
}

const std::vector<std::string>& require_llvm() {
  static const std::vector<std::string> unknown_options = start_llvm();
  return unknown_options;
}

std::unique_ptr<llvm::TargetMachine> new_machine(const Target& target) {
  require_llvm();
  std::string problem;
  const llvm::Target* generator = llvm::TargetRegistry::lookupTarget(target.triple, problem);
  if (generator == nullptr) {
    throw UserError("whet cannot make code for {}", target.triple);
  }
  llvm::TargetOptions options;
  options.MCOptions.ABIName = target.abi;
  options.MCOptions.AsmVerbose = true;
  options.UseInitArray = true;
  if (!target.float_abi.empty()) {
    options.FloatABIType = target.float_abi == "hard" ? llvm::FloatABI::Hard : llvm::FloatABI::Soft;
  }
  const Baseline baseline = instruction_set_of(target).baseline(target);
  return std::unique_ptr<llvm::TargetMachine>(generator->createTargetMachine(
      target.triple, baseline.cpu, baseline.features, options,
      has_operating_system(target) ? llvm::Reloc::PIC_ : llvm::Reloc::Static));
}

/// Making one takes as long as compiling a small kernel.
llvm::TargetMachine& machine_for(const Target& target) {
  thread_local std::map<std::string, std::unique_ptr<llvm::TargetMachine>> machines;
  std::unique_ptr<llvm::TargetMachine>& machine = machines[to_string(target)];
  if (!machine) {
    machine = new_machine(target);
  }
  return *machine;
}

/// The passes that write a file for a target, less those that its instruction set has no use for.
class Passes : public llvm::legacy::PassManager {
 public:
  Passes(const Target& target, Output output, llvm::raw_pwrite_stream& file)
      : needless_(instruction_set_of(target).needless_passes.begin(),
                  instruction_set_of(target).needless_passes.end()) {
    if (capabilities_of(target).runs_in_order) {
      std::ranges::copy(passes_against_order, std::back_inserter(needless_));
    }
    const auto type = output == Output::Object ? llvm::CodeGenFileType::ObjectFile
                                               : llvm::CodeGenFileType::AssemblyFile;
    const bool has_failed = machine_for(target).addPassesToEmitFile(*this, file, nullptr, type);
    ensure(!has_failed, "LLVM cannot write this kind of file");
  }

  const std::vector<std::string>& left_out() const { return left_out_; }

  void add(llvm::Pass* pass) final {
    std::unique_ptr<llvm::Pass> owned(pass);
    const std::string_view name = pass->getPassName();
    if (std::ranges::count(needless_, name) > 0) {
      left_out_.emplace_back(name);
    } else {
      PassManager::add(owned.release());
    }
  }

 private:
  std::vector<std::string_view> needless_;
  std::vector<std::string> left_out_;
};

}  // namespace

std::unique_ptr<llvm::Module> new_module(llvm::LLVMContext& context, const Target& target) {
  context.setDiscardValueNames(true);
  auto module = std::make_unique<llvm::Module>("whet", context);
  module->setTargetTriple(target.triple);
  module->setDataLayout(machine_for(target).createDataLayout());
  return module;
}

std::string machine_code(llvm::Module& module, const Target& target, Output output) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(module, &stream)) {
    throw InternalError("the generated code is malformed: {}", problems);
  }
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream file(bytes);
  Passes(target, output, file).run(module);
  return std::string(bytes);
}

std::vector<std::string> unknown_llvm_options() {
  return require_llvm();
}

std::vector<std::string> passes_left_out(const Target& target) {
  llvm::raw_null_ostream nowhere;
  return Passes(target, Output::Assembly, nowhere).left_out();
}

}  // namespace whet::codegen
