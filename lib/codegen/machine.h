// LLVM's back ends.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "whet/target/target.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace whet::codegen {

/// As "+avx2,+fma".
std::string feature_string(const Target& target);

/// Throws UserError if LLVM has no back end for the target.
std::unique_ptr<llvm::Module> new_module(llvm::LLVMContext& context, const Target& target);

/// Whether advance_pointers() stands in for LLVM's strength reduction. It does where any
/// displacement fits an instruction, which leaves nothing to weigh.
bool advances_own_pointers(const Target& target);

enum class Output : uint8_t { Object, Assembly };

/// Selects instructions and allocates registers. No pass runs on the IR first: none helps.
std::string run_back_end(llvm::Module& module, const Target& target, Output output);

}  // namespace whet::codegen
