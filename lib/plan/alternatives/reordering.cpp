#include "reordering.h"

#include <algorithm>
#include <map>

#include "whet/workload/rewrite.h"

namespace whet::alternatives {
namespace {

/// How far a step along the axis moves the access. A gather is taken to move to the next row.
int64_t stride_in(const Access& access, Var axis) {
  const Shape strides = dense_strides(access.shape());
  for (size_t i = 0; i < strides.size(); ++i) {
    const std::optional<Expr>& offset = access.subscripts[i].offset;
    if (offset && uses(*offset, axis.id)) {
      return strides[i];
    }
  }
  return std::abs(access.offset().stride(axis.id).value_or(0));
}

std::vector<Var> sorted_like(std::vector<Var> axes, const Access& access) {
  const auto stride = [&](Var axis) { return stride_in(access, axis); };
  std::vector<Var> moving = axes;
  std::erase_if(moving, [&](Var axis) { return stride(axis) == 0; });
  std::ranges::stable_sort(moving, std::greater(), stride);
  auto next = moving.begin();
  for (Var& axis : axes) {
    axis = stride(axis) == 0 ? axis : *next++;
  }
  return axes;
}

/// Neighbours that stay neighbours are one digit.
Reordering reordering_of(const Shape& shape, const std::vector<Var>& order) {
  const Shape old_strides = dense_strides(shape);
  Reordering reordering;
  std::vector<Reordering::Digit>& digits = reordering.digits;
  int64_t new_stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    const int64_t old_stride = old_strides[static_cast<size_t>(axis->id)];
    if (!digits.empty() && digits.back().old_stride * digits.back().extent == old_stride) {
      digits.back().extent *= axis->extent;
    } else {
      digits.push_back({axis->extent, old_stride, new_stride});
    }
    new_stride *= axis->extent;
  }
  return reordering;
}

}  // namespace

std::optional<Access> Reordering::apply(const Access& access) const {
  const Shape strides = dense_strides(access.shape());
  std::multimap<int64_t, Subscript, std::greater<>> pieces;  // By their new strides.
  for (size_t i = 0; i < strides.size(); ++i) {
    const Subscript& subscript = access.subscripts[i];
    if (subscript.extent == 1) {
      pieces.emplace(max_elements, subscript);  // It may still decide on a fill.
    }
    const int64_t low = strides[i];
    const int64_t high = low * subscript.extent;
    for (const auto& [extent, old_stride, new_stride] : digits) {
      // The strides that the subscript and the digit have in common.
      const int64_t from = std::max(low, old_stride);
      const int64_t to = std::min(high, old_stride * extent);
      if (from >= to) {
        continue;
      }
      const bool is_even = from % low == 0 && from % old_stride == 0 && to % from == 0 &&
                           high % to == 0 && old_stride * extent % to == 0;
      if (!is_even || (subscript.offset && to / from != subscript.extent)) {
        return std::nullopt;
      }
      // The outermost piece keeps what lies outside the extent, for the fill.
      const Index steps = subscript.index / (from / low);
      pieces.emplace(
          new_stride * (from / old_stride),
          Subscript{to == high ? steps : steps % (to / from), to / from, subscript.offset});
    }
  }
  Access moved{access.tensor, {}, access.fill};
  for (auto& [stride, piece] : pieces) {
    moved.subscripts.push_back(std::move(piece));
  }
  return moved;
}

Reordered reordered_like(const Stage& stage, const Access& access) {
  const std::vector<Var> axes = stage.axes();
  const auto first_summed = axes.begin() + std::ssize(stage.shape);
  const std::vector<Var> spatial = sorted_like({axes.begin(), first_summed}, access);
  Reordered reordered{
      stage_over(stage.body, spatial, sorted_like({first_summed, axes.end()}, access))};
  reordered.stage.reducer = stage.reducer;
  if (!std::ranges::is_sorted(spatial)) {
    reordered.result = reordering_of(stage.shape, spatial);
  }
  return reordered;
}

}  // namespace whet::alternatives
