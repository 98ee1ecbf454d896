// A model that outgrows the cache finds each kernel's code gone at every run. The processor would
// miss it one line after another, so it is asked for all at once.
#pragma once

#include "vectors.h"
#include "whet/codegen/codegen.h"

namespace whet::codegen {

bool needs_warming(const Module& module, const Target& target);

/// Prefetches from `begin` up to `end`, or as much as is worth it. It never reads them.
void emit_warming(Builder& builder, llvm::Value* begin, llvm::Value* end);

}  // namespace whet::codegen
