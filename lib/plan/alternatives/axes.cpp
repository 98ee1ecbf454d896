#include "axes.h"

#include <algorithm>

#include "whet/workload/rewrite.h"

namespace whet::alternatives {
namespace {

struct Split {
  Var axis;
  int64_t inner = 1;  ///< It divides the axis.
};

/// One that takes the outer part of an axis out of a division.
std::optional<Split> split_for(const Index& index) {
  for (const Index::Term& division : index.terms()) {
    if (!division.atom.dividend) {
      continue;
    }
    const int64_t divisor = division.atom.divisor;
    for (const auto& [atom, coefficient] : division.atom.dividend->terms()) {
      const int64_t inner = divisor / std::abs(coefficient);
      if (!atom.dividend && divisor % coefficient == 0 && inner > 1 && inner < atom.var.extent &&
          atom.var.extent % inner == 0) {
        return Split{atom.var, inner};
      }
    }
    if (const std::optional<Split> deeper = split_for(*division.atom.dividend)) {
      return deeper;
    }
  }
  return std::nullopt;
}

Stage with_split(Stage stage, const Split& split) {
  const auto place = static_cast<int64_t>(split.axis.id);
  const bool is_spatial = place < std::ssize(stage.shape);
  const int64_t position = is_spatial ? place : place - std::ssize(stage.shape);
  Shape& extents = is_spatial ? stage.shape : stage.reduction;
  extents[position] /= split.inner;
  extents.insert(extents.begin() + position + 1, split.inner);

  Indices values = axes_over(extents_of(stage.axes()));
  values[place] = (values[place] * split.inner) + values[place + 1];
  values.erase(values.begin() + place + 1);
  stage.body = substitute(stage.body, values);
  return stage;
}

}  // namespace

Stage split_until_affine(Stage stage, const std::function<Indices(const Stage&)>& wanted) {
  for (const Index& index : wanted(stage)) {
    if (const std::optional<Split> split = split_for(index)) {
      return split_until_affine(with_split(std::move(stage), *split), wanted);
    }
  }
  return stage;
}

std::vector<Var> axes_used(const Stage& stage, const Expr& expr) {
  std::vector<Var> axes = stage.axes();
  std::erase_if(axes, [&](Var axis) { return !uses(expr, axis.id); });
  return axes;
}

}  // namespace whet::alternatives
