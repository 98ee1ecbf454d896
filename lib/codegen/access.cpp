#include "access.h"

#include <algorithm>
#include <numeric>

#include "symbols.h"

namespace whet::codegen {
namespace {

llvm::Align alignment_of(const Access& access) {
  return llvm::Align(std::max(access.alignment, size_of(access.type.element)));
}

/// The type to move `count` lanes as. A GPU has wide accesses only for words, and only if aligned.
llvm::Type* moved_as(Builder& builder, const Access& access, int count) {
  constexpr int word_bytes = sizeof(int32_t);
  const DType element = access.type.element;
  const int bytes = count * size_of(element);
  if (access.is_in_words && size_of(element) < word_bytes && access.alignment >= word_bytes &&
      bytes % word_bytes == 0) {
    return type_of(builder, {DType::I32, bytes / word_bytes});
  }
  return type_of(builder, {element, count});
}

/// Loads the first lanes of the access, `piece_lanes` at a time.
llvm::Value* load_row(Builder& builder, const Access& access, int piece_lanes) {
  const DType element = access.type.element;
  Values pieces;
  for (int first = 0; first < access.count; first += piece_lanes) {
    const int bytes = first * size_of(element);
    llvm::Value* piece = builder.CreateAlignedLoad(
        moved_as(builder, access, piece_lanes), past(builder, access.pointer, bytes),
        llvm::commonAlignment(alignment_of(access), bytes));
    pieces.push_back(builder.CreateBitCast(piece, type_of(builder, {element, piece_lanes})));
  }
  return concatenate(builder, pieces);
}

}  // namespace

DType in_memory(DType element) {
  return element == DType::Bool ? DType::U8 : element;
}

llvm::Value* emit_load(Builder& builder, const Access& access) {
  llvm::Type* type = type_of(builder, access.type);
  const llvm::Align alignment = alignment_of(access);
  if (lanes_of(access.pointer) > 1) {
    return builder.CreateMaskedGather(type, access.pointer, alignment, access.mask);
  }
  if (access.mask != nullptr && access.type.lanes == 1) {
    llvm::Value* one_lane =
        builder.CreateMaskedLoad(llvm::FixedVectorType::get(type, 1), access.pointer, alignment,
                                 builder.CreateVectorSplat(1, access.mask));
    return builder.CreateExtractElement(one_lane, uint64_t{0});
  }
  if (access.mask != nullptr) {
    return builder.CreateMaskedLoad(type, access.pointer, alignment, access.mask,
                                    llvm::Constant::getNullValue(type));
  }
  const int aligned_lanes = static_cast<int>(alignment.value()) / size_of(access.type.element);
  const int piece_lanes = access.is_in_words ? std::gcd(access.count, aligned_lanes) : access.count;
  return slice(builder, load_row(builder, access, piece_lanes), 0, access.type.lanes);
}

void emit_store(Builder& builder, const Access& access, llvm::Value* value) {
  const llvm::Align alignment = alignment_of(access);
  if (lanes_of(access.pointer) > 1) {
    builder.CreateMaskedScatter(value, access.pointer, alignment, access.mask);
  } else if (access.mask != nullptr) {
    builder.CreateMaskedStore(value, access.pointer, alignment, access.mask);
  } else {
    llvm::Value* row = slice(builder, value, 0, access.count);
    builder.CreateAlignedStore(builder.CreateBitCast(row, moved_as(builder, access, access.count)),
                               access.pointer, alignment);
  }
}

void emit_prefetch(Builder& builder, llvm::Value* pointer) {
  llvm::Value* for_reading = builder.getInt32(0);
  llvm::Value* into_second_level = builder.getInt32(2);
  llvm::Value* as_data = builder.getInt32(1);
  builder.CreateIntrinsic(builder.getVoidTy(), llvm::Intrinsic::prefetch,
                          {pointer, for_reading, into_second_level, as_data});
}

}  // namespace whet::codegen
