#pragma once

#include "vectors.h"

namespace whet::codegen {

/// An operation of the IR, with its operands in LLVM's.
struct Operation {
  Op op;
  DType type;
  DType operand_type;  ///< The last operand's.
  Values operands;
};

llvm::Value* emit_operation(Builder& builder, const Operation& operation, const Target& target);
llvm::Value* emit_dot(Builder& builder, const Intrinsic& intrinsic, llvm::Value* sum,
                      llvm::Value* left, llvm::Value* right);

/// On x86 without AVX-512, Op::MulAddTowardZero is right only inside such a call. Being a call
/// keeps LLVM from moving arithmetic across the changes of mode.
llvm::Value* call_toward_zero(Builder& builder, llvm::Function* callee, const Values& arguments);

/// Instructions that LLVM would not find by itself. Null for an operation that needs none.
llvm::Value* emit_for_x86(Builder& builder, const Operation& operation, const Target& target);
llvm::Value* emit_for_arm(Builder& builder, const Operation& operation, const Target& target);
llvm::Value* emit_for_gpu(Builder& builder, const Operation& operation, const Target& target);

}  // namespace whet::codegen
