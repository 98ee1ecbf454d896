// A library's weights pass through neither LLVM nor the linker, each of which would hold copies of
// them. Both see a section of one byte, which is widened in the file that they have made.
#pragma once

#include <string>
#include <string_view>

#include "whet/support/bytes.h"

namespace llvm {
class Module;
class Value;
}  // namespace llvm

namespace whet::codegen {

/// The address of the weights. A library has one such.
llvm::Value* define_weights(llvm::Module& output);

/// Gives the section the highest address in a shared library, so that it can grow.
extern const std::string_view weights_linker_script;

/// `file` is an ELF object that has the section, or a shared library linked with that script.
Rope insert_weights(std::string file, const Rope& weights);

}  // namespace whet::codegen
