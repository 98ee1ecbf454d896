// Looking bytes up in a table of 256.
#pragma once

#include <optional>

#include "vectors.h"

namespace whet::codegen {

/// An instruction that looks each byte of a register up in a small table, itself in registers.
struct ByteShuffle {
  std::string_view llvm_name;
  int lanes = 0;
  int entries = 0;       ///< How many of the table's it reaches.
  int registers = 1;     ///< How many hold those. Each is filled, if need be with copies.
  int keys_operand = 1;  ///< The place of the keys among these registers.
  bool wraps = false;    ///< It takes the keys modulo the entries by itself.
};

/// For each byte of `keys`, that one of the 256 at `table`. A constant table may stay in registers.
llvm::Value* emit_look_up(Builder& builder, llvm::Value* table, bool is_constant, llvm::Value* keys,
                          const std::optional<ByteShuffle>& instruction);

}  // namespace whet::codegen
