#pragma once

#include "vectors.h"

namespace whet::codegen {

/// For each byte of `keys`, that one of the 256 at `table`. A constant table may stay in registers.
llvm::Value* emit_look_up(Builder& builder, llvm::Value* table, bool is_constant, llvm::Value* keys,
                          const Target& target);

}  // namespace whet::codegen
