// Operations on lanes, as any instruction set can do them.
#pragma once

#include "vectors.h"

namespace whet::codegen {

/// An operation of the IR, with its operands in LLVM's.
struct Operation {
  Op op;
  DType type;
  DType operand_type;  ///< The last operand's.
  Values operands;

  int lanes() const { return lanes_of(operands.front()); }
  bool saturates_i32_to_bytes() const {
    return op == Op::Saturate && operand_type == DType::I32 && size_of(type) == 1;
  }
};

/// Op::MulHigh adds the second of these to a product, and drops as many bits as the first says.
inline constexpr int mul_high_shift = 31;
inline constexpr int mul_high_half = 1 << (mul_high_shift - 1);

llvm::Value* emit_operation(Builder& builder, const Operation& operation);

/// For an intrinsic that one thread calls by itself.
llvm::Value* emit_dot(Builder& builder, const Intrinsic& intrinsic, llvm::Value* sum,
                      llvm::Value* left, llvm::Value* right);

}  // namespace whet::codegen
