// RISC-V.
#include <array>
#include <climits>

#include "instruction_set.h"
#include "processor/cpu_check.h"
#include "symbols.h"

namespace whet::codegen {
namespace {

/// A widening multiply-add is found only if all that share its operands are: a whole tile.
constexpr std::array llvm_options{LlvmOption{"riscv-lower-ext-max-web-size", "1024"}};

/// Rounds to nearest, and steps back where that went away from zero. vfcvt.rtz would be quicker,
/// but qemu before 8.1 dies of it, and most users have no other way to check RISC-V code.
llvm::Value* truncate(Builder& builder, llvm::Value* real) {
  llvm::Type* integers = type_of(builder, {DType::I32, lanes_of(real)});
  llvm::Value* nearest = builder.CreateIntrinsic(integers, llvm::Intrinsic::lrint, {real});
  const auto magnitude = [&](llvm::Value* value) {
    return builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value);
  };
  llvm::Value* rounded = magnitude(builder.CreateSIToFP(nearest, real->getType()));
  llvm::Value* overshoots = builder.CreateFCmpOGT(rounded, magnitude(real));
  llvm::Value* minus_one_if_negative = builder.CreateAShr(nearest, bits_of(DType::I32) - 1);
  llvm::Value* sign = builder.CreateOr(minus_one_if_negative, 1);
  return builder.CreateSelect(overshoots, builder.CreateSub(nearest, sign), nearest);
}

/// For a cast from floats, which must also saturate and would be a vfcvt.rtz too.
llvm::Value* lane_by_lane(Builder& builder, const Operation& operation) {
  llvm::Value* result =
      llvm::PoisonValue::get(type_of(builder, {operation.type, operation.lanes()}));
  for (int lane = 0; lane < operation.lanes(); ++lane) {
    Operation scalar = operation;
    scalar.operands = {builder.CreateExtractElement(operation.operands[0], lane)};
    result = builder.CreateInsertElement(result, emit_operation(builder, scalar), lane);
  }
  return result;
}

llvm::Value* emit_special(Builder& builder, const Operation& operation, const Target& target) {
  if (operation.lanes() == 1 || !target.has("zvl128b")) {
    return nullptr;
  }
  if (operation.op == Op::Truncate && (target.has("v") || target.has("zve32f"))) {
    return truncate(builder, operation.operands[0]);
  }
  const bool makes_integer = operation.op == Op::Cast && operation.operand_type == DType::F32 &&
                             !is_float(operation.type) && operation.type != DType::Bool;
  return makes_integer ? lane_by_lane(builder, operation) : nullptr;
}

/// Nothing traps and nothing is flushed, so the rounding is all of the mode.
std::optional<ModeRegister> mode_register(const Target& target) {
  if (!target.has("f")) {
    return std::nullopt;
  }
  return ModeRegister{.mode_bits = 0x7,
                      .nearest = 0,
                      .toward_zero = 0x1,
                      .read = [](Builder& builder) { return read_register(builder, "frrm $0"); },
                      .write = [](Builder& builder,
                                  llvm::Value* bits) { write_register(builder, "fsrm $0", bits); }};
}

/// Our code is right for vectors of the target's length, or longer ones.
void require_features(Probe& probe, std::span<const CpuFeature> features) {
  Builder& builder = probe.builder();
  for (const CpuFeature& feature : features) {
    if (const auto* length = std::get_if<VectorLength>(&feature.sign)) {
      llvm::Value* needed = llvm::ConstantInt::get(size_type(builder), length->bits / CHAR_BIT);
      probe.require(builder.CreateICmpUGE(read_register(builder, "csrr $0, vlenb"), needed));
    }
  }
}

}  // namespace

constexpr InstructionSet isa::riscv{
    .llvm_prefix = "riscv",
    .llvm_options = llvm_options,
    .emit_special = emit_special,
    .mode_register = mode_register,
    .require_features = require_features,
};

}  // namespace whet::codegen
