#include "whet/workload/running_sum.h"

#include <algorithm>

#include "whet/workload/rewrite.h"

namespace whet {
namespace {

constexpr int64_t shortest_running_sum = 17;

bool is_zero(const Expr& expr) {
  return expr->op == Op::Literal && expr->literal == 0;
}

}  // namespace

std::optional<RunningSum> as_running_sum(const Stage& stage) {
  const Access& access = stage.body->access;
  if (stage.reduction.size() != 1 || stage.reduction[0] < shortest_running_sum ||
      stage.reducer != Reducer::Sum || !access.fill || !is_zero(*access.fill)) {
    return std::nullopt;
  }
  const std::vector<Var> axes = stage.axes();
  const Var distance = axes.back();
  for (const Var axis : std::span(axes).first(stage.shape.size())) {
    const auto moves = [&](const Subscript& subscript) {
      return subscript.index.uses(axis.id) || subscript.index.uses(distance.id);
    };
    if (axis.extent != distance.extent || std::ranges::count_if(access.subscripts, moves) != 1) {
      continue;
    }
    const Subscript& window = *std::ranges::find_if(access.subscripts, moves);
    const int64_t direction = window.index.stride(distance.id).value_or(0);
    const Index shift = window.index - axis - (Index(distance) * direction);
    if (std::abs(direction) == 1 && window.extent == axis.extent && shift.is_constant() &&
        shift.constant() * direction >= 0) {
      const Expr term = substitute(stage.body, [&](Var var) {
        return var == distance ? std::optional(Index()) : std::nullopt;
      });
      return RunningSum{
          {stage.shape, {}, Reducer::Sum, term}, static_cast<size_t>(axis.id), direction > 0};
    }
  }
  return std::nullopt;
}

}  // namespace whet
