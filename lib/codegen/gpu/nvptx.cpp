#include "nvptx.h"

#include <llvm/IR/Module.h>

#include "whet/schedule/schedule.h"
#include "whet/support/error.h"
#include "whet/target/gpu.h"

namespace whet::codegen {
namespace {

constexpr unsigned global_space = 1;
constexpr unsigned shared_space = 3;
/// A kernel's arguments may take 4 KiB.
constexpr int most_pointers = 512;
constexpr unsigned register_bits = 32;

void annotate(llvm::Function* kernel, const char* key, int64_t value) {
  llvm::LLVMContext& context = kernel->getContext();
  llvm::Constant* number = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value);
  kernel->getParent()
      ->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(llvm::MDNode::get(
          context, {llvm::ConstantAsMetadata::get(kernel), llvm::MDString::get(context, key),
                    llvm::ConstantAsMetadata::get(number)}));
}

/// Calls a function that the threads of a warp call together, and that returns `count` registers.
Values call_for_registers(Builder& builder, std::string_view name, llvm::Type* type, unsigned count,
                          const Values& operands) {
  llvm::Value* all = call_intrinsic(
      builder, name, llvm::StructType::get(builder.getContext(), std::vector(count, type)),
      operands);
  // LLVM 19 does not know it of them all, and might move one to where only some threads go.
  llvm::cast<llvm::CallInst>(all)->setConvergent();
  Values registers;
  for (unsigned i = 0; i < count; ++i) {
    registers.push_back(builder.CreateExtractValue(all, i));
  }
  return registers;
}

unsigned registers_in(llvm::Type* type) {
  return type->getPrimitiveSizeInBits() / register_bits;
}

}  // namespace

llvm::Function* new_gpu_kernel(llvm::Module& module, const std::string& name, int pointers,
                               int read_only, int64_t threads) {
  if (pointers > most_pointers) {
    throw UserError("a kernel would take {} buffers, and a GPU's can take {}", pointers,
                    most_pointers);
  }
  llvm::LLVMContext& context = module.getContext();
  const std::vector<llvm::Type*> parameters(pointers,
                                            llvm::PointerType::get(context, global_space));
  llvm::Function* kernel = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), parameters, false),
      llvm::Function::ExternalLinkage, name, module);
  llvm::BasicBlock::Create(context, "", kernel);
  kernel->setDoesNotThrow();
  kernel->setConvergent();
  for (int i = 0; i < read_only; ++i) {
    kernel->addParamAttr(i, llvm::Attribute::NoAlias);
    kernel->addParamAttr(i, llvm::Attribute::ReadOnly);
  }
  annotate(kernel, "kernel", 1);
  // With this, the driver's assembler keeps to the registers that so many threads can have.
  annotate(kernel, "maxntidx", threads);
  return kernel;
}

llvm::Value* block_number(Builder& builder) {
  return call_intrinsic(builder, "llvm.nvvm.read.ptx.sreg.ctaid.x", builder.getInt32Ty(), {});
}

llvm::Value* thread_number(Builder& builder) {
  return call_intrinsic(builder, "llvm.nvvm.read.ptx.sreg.tid.x", builder.getInt32Ty(), {});
}

/// Its size is given at each launch, since only such memory can be over 48 KiB.
llvm::Value* shared_memory(Builder& builder) {
  constexpr const char* name = "shared_memory";
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::Type* type = llvm::ArrayType::get(builder.getInt8Ty(), 0);
  return module.getOrInsertGlobal(name, type, [&] {
    auto array = std::make_unique<llvm::GlobalVariable>(
        type, false, llvm::GlobalValue::ExternalLinkage, nullptr, name,
        llvm::GlobalValue::NotThreadLocal, shared_space);
    array->setAlignment(llvm::Align(shared_alignment));
    module.insertGlobalVariable(array.get());
    return array.release();
  });
}

llvm::Value* emit_mma(Builder& builder, const Intrinsic& intrinsic, llvm::Value* sum,
                      llvm::Value* left, llvm::Value* right) {
  // LLVM wants each register of an operand by itself, as two halves or as four bytes in an i32.
  llvm::Type* word =
      is_float(intrinsic.left) ? with_lanes(builder.getHalfTy(), 2) : builder.getInt32Ty();
  Values operands;
  for (llvm::Value* fragment : {left, right}) {
    const auto count = static_cast<int>(registers_in(fragment->getType()));
    llvm::Value* words = builder.CreateBitCast(fragment, with_lanes(builder.getInt32Ty(), count));
    for (int i = 0; i < count; ++i) {
      operands.push_back(builder.CreateBitCast(builder.CreateExtractElement(words, i), word));
    }
  }
  for (int i = 0; i < lanes_of(sum); ++i) {
    operands.push_back(builder.CreateExtractElement(sum, i));
  }
  return concatenate(builder,
                     call_for_registers(builder, intrinsic.llvm_name, operands.back()->getType(),
                                        lanes_of(sum), operands));
}

llvm::Value* emit_load_fragment(Builder& builder, llvm::Type* type, llvm::Value* row) {
  const unsigned count = registers_in(type);
  const std::string name =
      "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x" + std::to_string(count) + ".b16.p3";
  return builder.CreateBitCast(
      concatenate(builder, call_for_registers(builder, name, builder.getInt32Ty(), count, {row})),
      type);
}

llvm::Value* emit_exchange(Builder& builder, llvm::Value* value, int distance) {
  constexpr uint32_t whole_warp = 0xffffffff;
  constexpr uint32_t last_lane = gpu::warp_size - 1;
  llvm::Type* bits = builder.getIntNTy(value->getType()->getPrimitiveSizeInBits());
  llvm::Value* own = builder.CreateBitCast(value, bits);
  llvm::Value* theirs = llvm::ConstantInt::get(bits, 0);
  for (unsigned shift = 0; shift < bits->getIntegerBitWidth(); shift += register_bits) {
    llvm::Value* word = call_intrinsic(
        builder, "llvm.nvvm.shfl.sync.bfly.i32", builder.getInt32Ty(),
        {builder.getInt32(whole_warp),
         builder.CreateZExtOrTrunc(builder.CreateLShr(own, shift), builder.getInt32Ty()),
         builder.getInt32(distance), builder.getInt32(last_lane)});
    theirs =
        builder.CreateOr(builder.CreateShl(builder.CreateZExtOrTrunc(word, bits), shift), theirs);
  }
  return builder.CreateBitCast(theirs, value->getType());
}

void emit_copy(Builder& builder, llvm::Value* to, llvm::Value* from, int bytes) {
  // Only the widest copy can bypass the first-level cache.
  const std::string name = bytes == gpu::widest_access
                               ? "llvm.nvvm.cp.async.cg.shared.global.16"
                               : "llvm.nvvm.cp.async.ca.shared.global." + std::to_string(bytes);
  call_intrinsic(builder, name, builder.getVoidTy(), {to, from});
}

void emit_commit(Builder& builder) {
  call_intrinsic(builder, "llvm.nvvm.cp.async.commit.group", builder.getVoidTy(), {});
}

void emit_wait(Builder& builder, int pending) {
  call_intrinsic(builder, "llvm.nvvm.cp.async.wait.group", builder.getVoidTy(),
                 {builder.getInt32(pending)});
}

void emit_barrier(Builder& builder) {
  call_intrinsic(builder, "llvm.nvvm.barrier0", builder.getVoidTy(), {});
}

}  // namespace whet::codegen
