// A sparse tensor is a tree. Its levels are the dimensions and then their blocks, in some order. A
// dense level has every index, and a compressed one lists those that each parent has.
#include "tflite/sparsity.h"

#include <algorithm>
#include <numeric>

#include "model_limits.h"
#include "tflite/tensors.h"

namespace whet::tflite {
namespace {

constexpr int64_t most_elements = int64_t{1} << 28;

[[noreturn]] void refuse(std::string_view cause) {
  throw UserError("its sparse form is corrupt: {}", cause);
}

template <typename List>
Shape numbers_in(const void* stored) {
  const auto* values = static_cast<const List*>(stored)->values();
  return values == nullptr ? Shape() : Shape(values->begin(), values->end());
}

Shape numbers_of(format::IndexList type, const void* stored) {
  switch (stored == nullptr ? format::IndexList::NONE : type) {
    case format::IndexList::Int32List: return numbers_in<format::Int32List>(stored);
    case format::IndexList::Uint16List: return numbers_in<format::Uint16List>(stored);
    case format::IndexList::Uint8List: return numbers_in<format::Uint8List>(stored);
    default: refuse("a compressed level has no indices");
  }
}

struct Axis {
  int64_t extent = 0;
  int64_t stride = 0;
};

/// The dimensions, counted in blocks, and then the blocks' own.
std::vector<Axis> axes_of(const Shape& shape, const Shape& order,
                          const format::Sparsity& sparsity) {
  const Shape blocked = integers_of(sparsity.blocked_dimensions());
  Shape all(shape.size() + blocked.size());
  std::iota(all.begin(), all.end(), 0);
  if (blocked.size() > shape.size() || !std::ranges::is_permutation(order, all) ||
      VectorLength(sparsity.levels()) != order.size()) {
    refuse("its levels are not its dimensions and their blocks");
  }
  std::vector<Axis> axes;
  std::ranges::transform(shape, dense_strides(shape), std::back_inserter(axes),
                         [](int64_t extent, int64_t stride) { return Axis{extent, stride}; });
  for (const int64_t dimension : blocked) {
    const int64_t level = std::ranges::find(order, std::ssize(axes)) - order.begin();
    const int64_t size = sparsity.levels()->Get(level)->dense_size();
    if (dimension < 0 || dimension >= std::ssize(shape) || size < 1 ||
        axes[dimension].extent % size != 0) {
      refuse("a block does not divide its dimension");
    }
    const Axis whole = axes[dimension];
    axes[dimension] = {whole.extent / size, whole.stride * size};
    axes.push_back({size, whole.stride});
  }
  return axes;
}

/// From the offsets of one level's entries to those of the next.
Shape children_of(const Shape& parents, const Axis& axis, const format::SparseLevel& level) {
  Shape children;
  if (!level.is_compressed()) {
    check_limit(parents.size() * axis.extent, most_elements, "elements of a sparse tensor");
    for (const int64_t parent : parents) {
      for (int64_t index = 0; index < axis.extent; ++index) {
        children.push_back(parent + (index * axis.stride));
      }
    }
    return children;
  }
  const Shape starts = numbers_of(level.starts_type(), level.starts());
  const Shape indices = numbers_of(level.indices_type(), level.indices());
  if (starts.size() != parents.size() + 1 || starts.front() != 0 ||
      !std::ranges::is_sorted(starts) || starts.back() != std::ssize(indices)) {
    refuse("a level's starts do not suit its indices");
  }
  for (size_t parent = 0; parent < parents.size(); ++parent) {
    for (int64_t entry = starts[parent]; entry < starts[parent + 1]; ++entry) {
      if (indices[entry] < 0 || indices[entry] >= axis.extent) {
        refuse("an index is outside its dimension");
      }
      children.push_back(parents[parent] + (indices[entry] * axis.stride));
    }
  }
  return children;
}

}  // namespace

Tensor densified(const Tensor& values, const Shape& shape, const format::Sparsity& sparsity) {
  const TensorType type{values.dtype(), shape};
  check_limit(type.elements(), most_elements, "elements of a sparse tensor");
  const Shape order = integers_of(sparsity.order());
  const std::vector<Axis> axes = axes_of(shape, order, sparsity);
  Shape offsets{0};
  for (size_t level = 0; level < order.size(); ++level) {
    offsets = children_of(offsets, axes[order[level]], *sparsity.levels()->Get(level));
  }
  if (std::ssize(offsets) != values.size()) {
    refuse(fmt::format("it has places for {} values, but holds {}", offsets.size(), values.size()));
  }
  std::string bytes(type.bytes(), '\0');
  for (int64_t entry = 0; entry < values.size(); ++entry) {
    write_word(bytes.data(), type.dtype, offsets[entry], values.word(entry));
  }
  return {type, std::move(bytes)};
}

}  // namespace whet::tflite
