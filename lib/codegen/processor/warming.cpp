#include "warming.h"

#include "access.h"
#include "symbols.h"
#include "whet/target/capabilities.h"

namespace whet::codegen {
namespace {

/// No kernel runs through more of its code at once.
constexpr int64_t most_bytes = int64_t{32} << 10;
/// Weights of so many times the cache are sure to push the code out, even if some are skipped.
constexpr int64_t least_caches = 2;

}  // namespace

bool needs_warming(const Module& module, const Target& target) {
  return capabilities_of(target).prefetches_in_bursts && module.steps.size() > 1 &&
         module.constants.size() > least_caches * resources_of(target).l2_bytes;
}

void emit_warming(Builder& builder, llvm::Value* begin, llvm::Value* end) {
  llvm::Value* last = past(builder, begin, most_bytes);
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* loop = new_block(builder);
  llvm::BasicBlock* after = new_block(builder);
  builder.CreateBr(loop);

  builder.SetInsertPoint(loop);
  llvm::PHINode* line = builder.CreatePHI(builder.getPtrTy(), 2);
  emit_prefetch(builder, line);
  llvm::Value* next = past(builder, line, cache_line_bytes);
  line->addIncoming(begin, before);
  line->addIncoming(next, loop);
  builder.CreateCondBr(
      builder.CreateAnd(builder.CreateICmpULT(next, end), builder.CreateICmpULT(next, last)), loop,
      after);
  builder.SetInsertPoint(after);
}

}  // namespace whet::codegen
