#include "arithmetic.h"

namespace whet::codegen {
namespace {

/// Empty if the target has none.
std::string_view doubling_multiply(const Target& target) {
  if (target.has("neon")) {
    return target.architecture() == "aarch64" ? "llvm.aarch64.neon.sqrdmulh.v4i32"
                                              : "llvm.arm.neon.vqrdmulh.v4i32";
  }
  return target.has("mve") ? "llvm.arm.mve.vqrdmulh.v4i32" : "";
}

llvm::Value* narrow(Builder& builder, std::string_view name, ir::Type piece, llvm::Value* value) {
  return in_pieces(builder, {value}, piece.lanes, [&](const Values& pieces) {
    return call_intrinsic(builder, name, type_of(builder, piece), pieces);
  });
}

}  // namespace

llvm::Value* emit_for_arm(Builder& builder, const Operation& operation, const Target& target) {
  const auto& [op, type, operand_type, operands] = operation;
  if (lanes_of(operands[0]) < 4) {
    return nullptr;
  }
  if (const std::string_view name = doubling_multiply(target); op == Op::MulHigh && !name.empty()) {
    return in_pieces(builder, operands, 4, [&](const Values& pieces) {
      return call_intrinsic(builder, name, pieces[0]->getType(), pieces);
    });
  }
  if (op == Op::Saturate && operand_type == DType::I32 && size_of(type) == 1 &&
      target.architecture() == "aarch64") {
    return narrow(
        builder,
        type == DType::I8 ? "llvm.aarch64.neon.sqxtn.v8i8" : "llvm.aarch64.neon.sqxtun.v8i8",
        {type, 8}, narrow(builder, "llvm.aarch64.neon.sqxtn.v4i16", {DType::I16, 4}, operands[0]));
  }
  return nullptr;
}

}  // namespace whet::codegen
