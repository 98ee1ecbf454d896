#include "cpu_check.h"

#include <llvm/IR/Module.h>

#include "instruction_set.h"
#include "symbols.h"
#include "whet/target/platform.h"

namespace whet::codegen {
namespace {

/// `bool probe()`. Linux is asked first, since the processor's own answers may take instructions
/// that only some have.
llvm::Function* define_probe(llvm::Module& output, std::span<const CpuFeature> features,
                             const InstructionSet& instruction_set) {
  Builder builder(output.getContext());
  llvm::Function* function = declare(output, "probe", builder.getInt1Ty());
  function->setLinkage(llvm::Function::InternalLinkage);
  begin_body(builder, function);
  Probe probe(builder);
  for (const CpuFeature& feature : features) {
    if (const auto* sign = std::get_if<HwcapBit>(&feature.sign)) {
      llvm::Value* which = llvm::ConstantInt::get(size_type(builder), sign->word);
      llvm::Value* word = call_intrinsic(builder, "getauxval", size_type(builder), {which});
      probe.require_bits(word, 1U << sign->bit);
    }
  }
  instruction_set.require_features(probe, features);
  builder.CreateRet(builder.getTrue());
  return function;
}

}  // namespace

void Probe::require(llvm::Value* condition) {
  emit_if(builder_, builder_.CreateNot(condition),
          [&] { builder_.CreateRet(builder_.getFalse()); });
}

void Probe::require_bits(llvm::Value* word, uint32_t bits) {
  require(builder_.CreateICmpEQ(builder_.CreateAnd(word, bits),
                                llvm::ConstantInt::get(word->getType(), bits)));
}

llvm::Value* emit_cpu_check(Builder& builder, const Target& target) {
  const std::vector<CpuFeature> features = features_to_check(target);
  if (features.empty()) {
    return builder.getTrue();
  }
  llvm::BasicBlock* start = builder.GetInsertBlock();
  llvm::Module& output = *start->getModule();
  llvm::Value* passed = variable(output, "passed", builder.getInt8Ty());

  llvm::BasicBlock* unknown = new_block(builder);
  llvm::BasicBlock* known = new_block(builder);
  llvm::LoadInst* before = builder.CreateLoad(builder.getInt8Ty(), passed);
  before->setAtomic(llvm::AtomicOrdering::Monotonic);
  builder.CreateCondBr(builder.CreateIsNotNull(before), known, unknown);

  builder.SetInsertPoint(unknown);
  llvm::Value* answer =
      builder.CreateCall(define_probe(output, features, instruction_set_of(target)));
  builder.CreateStore(builder.CreateZExt(answer, builder.getInt8Ty()), passed)
      ->setAtomic(llvm::AtomicOrdering::Monotonic);
  builder.CreateBr(known);

  builder.SetInsertPoint(known);
  llvm::PHINode* supported = builder.CreatePHI(builder.getInt1Ty(), /*NumReservedValues=*/2);
  supported->addIncoming(builder.getTrue(), start);
  supported->addIncoming(answer, unknown);
  return supported;
}

}  // namespace whet::codegen
