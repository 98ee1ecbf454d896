#include "vectors.h"

#include <algorithm>
#include <climits>
#include <numeric>

#include <llvm/IR/Module.h>

namespace whet::codegen {
namespace {

constexpr int any = ir::Shuffle::any;

std::vector<int> consecutive(int first, int count) {
  std::vector<int> picks(count);
  std::iota(picks.begin(), picks.end(), first);
  return picks;
}

/// The same shuffle on elements twice as wide, if it keeps aligned pairs together.
std::optional<std::vector<int>> paired(const std::vector<int>& picks) {
  std::vector<int> pairs;
  for (size_t i = 0; i + 1 < picks.size(); i += 2) {
    const int low = picks[i];
    const int high = picks[i + 1];
    if ((low != any && low % 2 != 0) || (high != any && high % 2 != 1) ||
        (low != any && high != any && high != low + 1)) {
      return std::nullopt;
    }
    pairs.push_back(std::max(low, high) == any ? any : std::max(low, high) / 2);
  }
  return picks.size() % 2 == 0 ? std::optional(pairs) : std::nullopt;
}

/// Where any lane will do, the first is taken.
int lane_for(int pick) {
  return pick == any ? 0 : pick;
}

llvm::Value* shuffle_scalars(Builder& builder, const Values& sources,
                             const std::vector<int>& picks) {
  if (picks.size() == 1) {
    return sources[lane_for(picks[0])];
  }
  llvm::Value* vector =
      llvm::PoisonValue::get(llvm::FixedVectorType::get(sources[0]->getType(), picks.size()));
  if (sources.size() == 1) {
    return builder.CreateVectorSplat(picks.size(), sources[0]);
  }
  for (size_t lane = 0; lane < picks.size(); ++lane) {
    vector = builder.CreateInsertElement(vector, sources[lane_for(picks[lane])], lane);
  }
  return vector;
}

llvm::Value* shuffle_vectors(Builder& builder, Values sources, const std::vector<int>& picks) {
  while (sources.size() > 1) {
    if (sources.size() == 2 && picks.size() > 1) {
      return builder.CreateShuffleVector(sources[0], sources[1], picks);
    }
    Values joined;
    for (size_t i = 0; i < sources.size(); i += 2) {
      llvm::Value* second =
          i + 1 < sources.size() ? sources[i + 1] : llvm::PoisonValue::get(sources[i]->getType());
      joined.push_back(
          builder.CreateShuffleVector(sources[i], second, consecutive(0, 2 * lanes_of(second))));
    }
    sources = std::move(joined);
  }
  if (picks.size() == 1) {
    return builder.CreateExtractElement(sources[0], lane_for(picks[0]));
  }
  if (picks == consecutive(0, lanes_of(sources[0]))) {
    return sources[0];
  }
  return builder.CreateShuffleVector(sources[0], picks);
}

}  // namespace

int bits_of(DType element) {
  return element == DType::Bool ? 1 : CHAR_BIT * size_of(element);
}

llvm::Type* type_of(Builder& builder, ir::Type type) {
  if (type.element == DType::F32) {
    return with_lanes(builder.getFloatTy(), type.lanes);
  }
  return with_lanes(builder.getIntNTy(bits_of(type.element)), type.lanes);
}

llvm::Type* with_lanes(llvm::Type* element, int lanes) {
  return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
}

int lanes_of(const llvm::Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector == nullptr ? 1 : static_cast<int>(vector->getNumElements());
}

llvm::Value* reinterpreted(Builder& builder, llvm::Value* value, llvm::Type* type) {
  // LLVM may widen the elements of a short vector as it loads them, only to narrow them again.
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(value)) {
    return Builder(load).CreateAlignedLoad(type, load->getPointerOperand(), load->getAlign());
  }
  return builder.CreateBitCast(value, type);
}

llvm::Value* shuffle(Builder& builder, Values sources, const std::vector<int>& picks) {
  // LLVM finds a broadcast of four bytes reliably only if it is written as one of an i32.
  llvm::Type* element = sources[0]->getType()->getScalarType();
  const auto bits = static_cast<int>(element->getScalarSizeInBits());
  const int lanes = lanes_of(sources[0]);
  const bool is_narrow = bits >= bits_of(DType::I8) && bits < bits_of(DType::I32);
  const bool repeats_lanes = picks.size() > lanes * sources.size();
  if (const auto pairs = paired(picks); pairs && is_narrow && lanes % 2 == 0 && repeats_lanes) {
    for (llvm::Value*& source : sources) {
      source = reinterpreted(builder, source, with_lanes(builder.getIntNTy(2 * bits), lanes / 2));
    }
    return builder.CreateBitCast(shuffle(builder, sources, *pairs),
                                 with_lanes(element, static_cast<int>(picks.size())));
  }
  return lanes == 1 ? shuffle_scalars(builder, sources, picks)
                    : shuffle_vectors(builder, std::move(sources), picks);
}

llvm::Value* slice(Builder& builder, llvm::Value* value, int first, int count) {
  const int lanes = lanes_of(value);
  if (first == 0 && count == lanes) {
    return value;
  }
  // Lanes that a shuffle took in a row from one of its operands are taken from there.
  if (auto* joined = llvm::dyn_cast<llvm::ShuffleVectorInst>(value);
      joined != nullptr && first + count <= lanes) {
    const llvm::ArrayRef<int> mask = joined->getShuffleMask().slice(first, count);
    const int operand_lanes = lanes_of(joined->getOperand(0));
    if (operand_lanes > 1 && mask[0] != any && (mask[0] % operand_lanes) + count <= operand_lanes &&
        std::ranges::equal(mask, consecutive(mask[0], count))) {
      return slice(builder, joined->getOperand(mask[0] / operand_lanes), mask[0] % operand_lanes,
                   count);
    }
  }
  std::vector<int> picks = consecutive(first, count);
  std::ranges::replace_if(picks, [&](int pick) { return pick >= lanes; }, any);
  return lanes == 1 ? shuffle_scalars(builder, {value}, picks)
                    : shuffle_vectors(builder, {value}, picks);
}

llvm::Value* concatenate(Builder& builder, const Values& parts) {
  const int lanes = lanes_of(parts[0]) * static_cast<int>(parts.size());
  return parts.size() == 1 ? parts[0] : shuffle(builder, parts, consecutive(0, lanes));
}

llvm::Value* in_pieces(Builder& builder, const Values& operands, int lanes,
                       const std::function<llvm::Value*(const Values&)>& operation) {
  const int total = lanes_of(operands[0]);
  Values results;
  for (int first = 0; first < total; first += lanes) {
    Values pieces;
    for (llvm::Value* operand : operands) {
      pieces.push_back(slice(builder, operand, first, lanes));
    }
    results.push_back(operation(pieces));
  }
  return slice(builder, concatenate(builder, results), 0, total);
}

llvm::Value* call_intrinsic(Builder& builder, std::string_view name, llvm::Type* result,
                            const Values& operands) {
  std::vector<llvm::Type*> types(operands.size());
  std::ranges::transform(operands, types.begin(), &llvm::Value::getType);
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(
      module.getOrInsertFunction(name, llvm::FunctionType::get(result, types, false)), operands);
}

llvm::Value* call_in_pieces(Builder& builder, std::string_view name, ir::Type piece,
                            const Values& operands) {
  return in_pieces(builder, operands, piece.lanes, [&](const Values& pieces) {
    return call_intrinsic(builder, name, type_of(builder, piece), pieces);
  });
}

}  // namespace whet::codegen
