// Loads and stores.
#pragma once

#include "vectors.h"

namespace whet::codegen {

/// An ir::Address, with its values in LLVM's IR.
struct Access {
  ir::Type type;                   ///< Of the lanes, as they lie in memory.
  llvm::Value* pointer = nullptr;  ///< To the first lane; or a vector, with one for each lane.
  llvm::Value* mask = nullptr;     ///< If null, the first `count` lanes are moved.
  int count = 1;
  int alignment = 1;  ///< In bytes, if more than the element's is known.
};

/// A Bool takes a byte.
DType in_memory(DType element);

/// With `in_aligned_pieces`, no single load is longer than its alignment.
llvm::Value* emit_load(Builder& builder, const Access& access, bool in_aligned_pieces);
void emit_store(Builder& builder, const Access& access, llvm::Value* value);
void emit_prefetch(Builder& builder, llvm::Value* pointer);

}  // namespace whet::codegen
