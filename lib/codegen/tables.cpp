// A byte shuffle looks a whole register up in a part of the table. The high bits of the keys then
// choose among the parts, which is still several times faster than a gather.
#include "tables.h"

#include <span>

namespace whet::codegen {
namespace {

constexpr int table_size = 256;

/// The registers that hold the table.
Values load_table(Builder& builder, const ByteShuffle& by, llvm::Value* table, bool is_constant) {
  const int width = by.entries / by.registers;
  std::vector<int> repeated(by.lanes);
  for (int lane = 0; lane < by.lanes; ++lane) {
    repeated[lane] = lane % width;
  }
  Values registers;
  for (int first = 0; first < table_size; first += width) {
    llvm::LoadInst* part = builder.CreateAlignedLoad(
        type_of(builder, {DType::U8, width}),
        builder.CreateConstGEP1_32(builder.getInt8Ty(), table, first), llvm::Align());
    if (is_constant) {
      part->setMetadata(llvm::LLVMContext::MD_invariant_load,
                        llvm::MDNode::get(builder.getContext(), {}));
    }
    registers.push_back(builder.CreateShuffleVector(part, repeated));
  }
  return registers;
}

/// The keys are taken modulo the entries in `part`.
llvm::Value* look_up(Builder& builder, const ByteShuffle& by, std::span<llvm::Value* const> part,
                     llvm::Value* keys) {
  if (std::ssize(part) > by.registers) {
    const size_t half = part.size() / 2;
    llvm::Value* lower = look_up(builder, by, part.first(half), keys);
    llvm::Value* upper = look_up(builder, by, part.subspan(half), keys);
    llvm::Value* bit = builder.CreateAnd(keys, half * by.entries / by.registers);
    return builder.CreateSelect(builder.CreateIsNull(bit), lower, upper);
  }
  Values operands(part.begin(), part.end());
  operands.insert(operands.begin() + by.keys_operand,
                  by.wraps ? keys : builder.CreateAnd(keys, by.entries - 1));
  return call_intrinsic(builder, by.llvm_name, keys->getType(), operands);
}

}  // namespace

llvm::Value* emit_look_up(Builder& builder, llvm::Value* table, bool is_constant, llvm::Value* keys,
                          const std::optional<ByteShuffle>& instruction) {
  const int lanes = lanes_of(keys);
  // With fewer keys than it takes shuffles, loading each key's entry is quicker.
  if (instruction && lanes >= table_size / instruction->entries) {
    const Values registers = load_table(builder, *instruction, table, is_constant);
    return in_pieces(builder, {keys}, instruction->lanes, [&](const Values& pieces) {
      return look_up(builder, *instruction, registers, pieces[0]);
    });
  }
  llvm::Value* places = builder.CreateGEP(
      builder.getInt8Ty(), table, builder.CreateZExt(keys, type_of(builder, {DType::I32, lanes})));
  if (lanes == 1) {
    return builder.CreateLoad(keys->getType(), places);
  }
  return builder.CreateMaskedGather(keys->getType(), places, llvm::Align());
}

}  // namespace whet::codegen
