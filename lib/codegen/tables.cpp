// A byte shuffle looks a whole register up in a part of the table. The high bits of the keys then
// choose among the parts, which is still several times faster than a gather.
#include "tables.h"

#include <array>

namespace whet::codegen {
namespace {

constexpr int table_size = 256;

struct ByteShuffle {
  std::string_view feature;
  std::string_view llvm_name;
  int lanes;
  int entries;    ///< Of the table, that it reaches.
  int registers;  ///< That hold them. Each is filled, if need be with copies.
  size_t keys;    ///< Their place among the operands.
};

constexpr std::array<ByteShuffle, 5> shuffles{{
    {"avx512vbmi", "llvm.x86.avx512.vpermi2var.qi.512", 64, 128, 2, 1},
    {"avx512bw", "llvm.x86.avx512.pshuf.b.512", 64, 16, 1, 1},
    {"avx2", "llvm.x86.avx2.pshuf.b", 32, 16, 1, 1},
    {"ssse3", "llvm.x86.ssse3.pshuf.b.128", 16, 16, 1, 1},
    {"neon", "llvm.aarch64.neon.tbl4.v16i8", 16, 64, 4, 4},
}};

/// The keys are taken modulo `entries`.
llvm::Value* look_up(Builder& builder, const ByteShuffle& by, llvm::Value* table, int entries,
                     llvm::Value* keys) {
  const auto past = [&](int bytes) {
    return builder.CreateConstGEP1_32(builder.getInt8Ty(), table, bytes);
  };
  if (entries > by.entries) {
    llvm::Value* lower = look_up(builder, by, table, entries / 2, keys);
    llvm::Value* upper = look_up(builder, by, past(entries / 2), entries / 2, keys);
    return builder.CreateSelect(builder.CreateIsNull(builder.CreateAnd(keys, entries / 2)), lower,
                                upper);
  }
  const int width = entries / by.registers;
  std::vector<int> repeated(by.lanes);
  for (int lane = 0; lane < by.lanes; ++lane) {
    repeated[lane] = lane % width;
  }
  Values operands;
  for (int first = 0; first < entries; first += width) {
    llvm::Value* part =
        builder.CreateAlignedLoad(type_of(builder, {DType::U8, width}), past(first), llvm::Align());
    operands.push_back(builder.CreateShuffleVector(part, repeated));
  }
  operands.insert(operands.begin() + static_cast<int>(by.keys),
                  builder.CreateAnd(keys, entries - 1));
  return call_intrinsic(builder, by.llvm_name, keys->getType(), operands);
}

}  // namespace

llvm::Value* emit_look_up(Builder& builder, llvm::Value* table, llvm::Value* keys,
                          const Target& target) {
  const int lanes = lanes_of(keys);
  for (const ByteShuffle& each : shuffles) {
    // 32-bit Arm's NEON has no such instruction, and a few keys are not worth all the shuffles.
    if (target.has(each.feature) && target.architecture().ends_with("64") &&
        lanes >= table_size / each.entries) {
      return in_pieces(builder, {keys}, each.lanes, [&](const Values& pieces) {
        return look_up(builder, each, table, table_size, pieces[0]);
      });
    }
  }
  llvm::Value* places = builder.CreateGEP(
      builder.getInt8Ty(), table, builder.CreateZExt(keys, type_of(builder, {DType::I32, lanes})));
  return lanes == 1 ? static_cast<llvm::Value*>(builder.CreateLoad(keys->getType(), places))
                    : builder.CreateMaskedGather(keys->getType(), places, llvm::Align());
}

}  // namespace whet::codegen
