// Running LLVM's code generator.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "whet/target/target.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace whet::codegen {

/// Throws UserError if LLVM cannot make code for the target.
std::unique_ptr<llvm::Module> new_module(llvm::LLVMContext& context, const Target& target);

enum class Output : uint8_t { Object, Assembly };

/// Selects instructions and allocates registers. No pass runs on the IR first: none helps.
std::string machine_code(llvm::Module& module, const Target& target, Output output);

/// LLVM's options and passes can be told only by their names, and a name that LLVM does not know is
/// passed over. These say what the names have met.
std::vector<std::string> unknown_llvm_options();
std::vector<std::string> passes_left_out(const Target& target);

}  // namespace whet::codegen
