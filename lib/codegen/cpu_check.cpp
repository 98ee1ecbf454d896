#include "cpu_check.h"

#include <array>

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

namespace whet::codegen {
namespace {

enum Register : uint8_t { Eax, Ebx, Ecx, Edx };

struct CpuidBit {
  std::string_view feature;
  unsigned leaf;
  unsigned subleaf;
  Register holder;
  unsigned bit;
};

constexpr unsigned os_saves_state = 27;

/// What a feature implies to LLVM is listed under that feature too.
constexpr auto cpuid_bits = std::to_array<CpuidBit>({
    {"ssse3", 1, 0, Ecx, 9},
    {"sse4.1", 1, 0, Ecx, 19},
    {"sse4.2", 1, 0, Ecx, 20},
    {"fma", 1, 0, Ecx, 12},
    {"avx", 1, 0, Ecx, os_saves_state},
    {"avx", 1, 0, Ecx, 28},
    {"avx2", 7, 0, Ebx, 5},
    {"avx512f", 7, 0, Ebx, 16},
    {"avx512dq", 7, 0, Ebx, 17},
    {"avx512bw", 7, 0, Ebx, 30},
    {"avx512vl", 7, 0, Ebx, 31},
    {"avx512vbmi", 7, 0, Ecx, 1},
    {"avx512vnni", 7, 0, Ecx, 11},
    {"avxvnni", 7, 1, Eax, 4},
});

llvm::Value* ask(Builder& builder, const char* instruction, const char* constraints,
                 unsigned results, const Values& operands) {
  llvm::Type* word = builder.getInt32Ty();
  llvm::Type* answer = llvm::StructType::get(builder.getContext(), std::vector(results, word));
  auto* type = llvm::FunctionType::get(answer, std::vector(operands.size(), word), false);
  return builder.CreateCall(llvm::InlineAsm::get(type, instruction, constraints, true), operands);
}

/// Defines `bool probe()`.
llvm::Function* emit_probe(llvm::Module& module, const Target& target) {
  llvm::LLVMContext& context = module.getContext();
  llvm::Function* probe =
      llvm::Function::Create(llvm::FunctionType::get(llvm::Type::getInt1Ty(context), false),
                             llvm::Function::InternalLinkage, "probe", module);
  probe->setDoesNotThrow();
  Builder builder(llvm::BasicBlock::Create(context, "", probe));
  llvm::BasicBlock* refuse = llvm::BasicBlock::Create(context, "", probe);
  Builder(refuse).CreateRet(builder.getFalse());

  const auto require = [&](llvm::Value* condition) {
    llvm::BasicBlock* next = llvm::BasicBlock::Create(context, "", probe);
    builder.CreateCondBr(condition, next, refuse);
    builder.SetInsertPoint(next);
  };
  const auto require_bits = [&](llvm::Value* word, uint32_t bits) {
    require(builder.CreateICmpEQ(builder.CreateAnd(word, bits), builder.getInt32(bits)));
  };
  const auto cpuid = [&](unsigned leaf, unsigned subleaf, Register holder) {
    return builder.CreateExtractValue(ask(builder, "cpuid", "={ax},={bx},={cx},={dx},{ax},{cx}", 4,
                                          {builder.getInt32(leaf), builder.getInt32(subleaf)}),
                                      holder);
  };

  llvm::Value* last_leaf = cpuid(0, 0, Eax);
  for (const CpuidBit& row : cpuid_bits) {
    if (target.has(row.feature)) {
      require(builder.CreateICmpUGE(last_leaf, builder.getInt32(row.leaf)));
      require_bits(cpuid(row.leaf, row.subleaf, row.holder), 1U << row.bit);
    }
  }
  if (target.has("avx")) {
    constexpr uint32_t ymm_state = 0x06;
    constexpr uint32_t zmm_state = 0xe6;
    llvm::Value* saved = ask(builder, "xgetbv", "={ax},={dx},{cx}", 2, {builder.getInt32(0)});
    require_bits(builder.CreateExtractValue(saved, 0),
                 target.has("avx512f") ? zmm_state : ymm_state);
  }
  builder.CreateRet(builder.getTrue());
  return probe;
}

}  // namespace

llvm::Value* emit_cpu_check(Builder& builder, const Target& target) {
  if (!target.has("ssse3")) {
    return builder.getTrue();
  }
  llvm::BasicBlock* start = builder.GetInsertBlock();
  llvm::Module& module = *start->getModule();
  auto* passed =
      llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal("passed", builder.getInt8Ty()));
  passed->setLinkage(llvm::GlobalValue::InternalLinkage);
  passed->setInitializer(builder.getInt8(0));

  llvm::BasicBlock* unknown =
      llvm::BasicBlock::Create(builder.getContext(), "", start->getParent());
  llvm::BasicBlock* known = llvm::BasicBlock::Create(builder.getContext(), "", start->getParent());
  llvm::LoadInst* before = builder.CreateLoad(builder.getInt8Ty(), passed);
  before->setAtomic(llvm::AtomicOrdering::Monotonic);
  builder.CreateCondBr(builder.CreateIsNotNull(before), known, unknown);

  builder.SetInsertPoint(unknown);
  llvm::Value* answer = builder.CreateCall(emit_probe(module, target));
  builder.CreateStore(builder.CreateZExt(answer, builder.getInt8Ty()), passed)
      ->setAtomic(llvm::AtomicOrdering::Monotonic);
  builder.CreateBr(known);

  builder.SetInsertPoint(known);
  llvm::PHINode* supported = builder.CreatePHI(builder.getInt1Ty(), 2);
  supported->addIncoming(builder.getTrue(), start);
  supported->addIncoming(answer, unknown);
  return supported;
}

}  // namespace whet::codegen
