#include "cpu_check.h"

#include <llvm/IR/Module.h>

#include "instruction_set.h"
#include "symbols.h"
#include "whet/support/hash.h"
#include "whet/target/platform.h"

namespace whet::codegen {
namespace {

/// What is kept of the answer.
enum Answer : uint8_t { NotAsked, Yes, No };

/// `bool name()`. Linux is asked first, since the processor's own answers may take instructions
/// that only some have.
llvm::Function* define_probe(llvm::Module& output, const std::string& name,
                             std::span<const CpuFeature> features,
                             const InstructionSet& instruction_set) {
  Builder builder(output.getContext());
  llvm::Function* function = declare(output, name, builder.getInt1Ty());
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
  // One answer and one probe serve all the functions that ask.
  const std::string name = "probe." + Hash::of(llvm_features(target)).hex();
  llvm::Function* probe = output.getFunction(name);
  if (probe == nullptr) {
    probe = define_probe(output, name, features, instruction_set_of(target));
    variable(output, name, builder.getInt8Ty());
  }
  llvm::Value* memory = output.getNamedGlobal("data." + name);

  llvm::BasicBlock* unknown = new_block(builder);
  llvm::BasicBlock* known = new_block(builder);
  llvm::LoadInst* before = builder.CreateLoad(builder.getInt8Ty(), memory);
  before->setAtomic(llvm::AtomicOrdering::Monotonic);
  builder.CreateCondBr(builder.CreateIsNotNull(before), known, unknown);

  builder.SetInsertPoint(unknown);
  llvm::Value* found =
      builder.CreateSelect(builder.CreateCall(probe), builder.getInt8(Yes), builder.getInt8(No));
  builder.CreateStore(found, memory)->setAtomic(llvm::AtomicOrdering::Monotonic);
  builder.CreateBr(known);

  builder.SetInsertPoint(known);
  llvm::PHINode* answer = builder.CreatePHI(builder.getInt8Ty(), /*NumReservedValues=*/2);
  answer->addIncoming(before, start);
  answer->addIncoming(found, unknown);
  return builder.CreateICmpEQ(answer, builder.getInt8(Yes));
}

}  // namespace whet::codegen
