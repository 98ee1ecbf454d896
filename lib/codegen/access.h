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
  /// Whether LLVM must be given it as words where it is aligned, and a load in pieces that are no
  /// longer than their alignment.
  bool is_in_words = false;
};

/// A Bool takes a byte.
DType in_memory(DType element);

llvm::Value* emit_load(Builder& builder, const Access& access);
void emit_store(Builder& builder, const Access& access, llvm::Value* value);
void emit_prefetch(Builder& builder, llvm::Value* pointer);

}  // namespace whet::codegen
