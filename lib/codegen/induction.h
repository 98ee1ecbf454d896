#pragma once

#include <set>

#include <llvm/IR/Instructions.h>

namespace whet::codegen {

/// A loop that counts up by one, and whose last block tests for its end.
struct CountedLoop {
  /// Its first value comes from before the loop, and its second from the last block.
  llvm::PHINode* counter = nullptr;
  llvm::ICmpInst* goes_on = nullptr;
  std::set<const llvm::BasicBlock*> blocks;
};

/// Replaces each address that is affine in the counter by a pointer that advances. LLVM's own pass
/// weighs every load by itself, and so takes a fifth of the time to compile an unrolled tile.
void advance_pointers(const CountedLoop& loop);

}  // namespace whet::codegen
