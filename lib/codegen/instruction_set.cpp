#include "instruction_set.h"

#include <array>

#include <llvm/TargetParser/Triple.h>

#include "whet/support/error.h"
#include "whet/target/platform.h"

namespace whet::codegen {

Baseline generic_baseline(const Target& target) {
  return {.features = llvm_features(target)};
}

std::span<const InstructionSet* const> instruction_sets() {
  static constexpr std::array rows{&isa::x86, &isa::aarch64, &isa::arm, &isa::riscv, &isa::ptx};
  return rows;
}

const InstructionSet& instruction_set_of(const Target& target) {
  const std::string_view prefix =
      llvm::Triple::getArchTypePrefix(llvm::Triple(target.triple).getArch());
  for (const InstructionSet* row : instruction_sets()) {
    if (row->llvm_prefix == prefix) {
      return *row;
    }
  }
  throw UserError("whet cannot make code for {}", target.triple);
}

}  // namespace whet::codegen
