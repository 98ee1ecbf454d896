#include "passes/complete_dot.h"

#include <algorithm>

#include "constants.h"
#include "loops.h"
#include "whet/workload/rewrite.h"

namespace whet::lowering {
namespace {

/// The operand that is constant; the right one if both are, or neither.
size_t weights_of(const Dot& dot, const Schedule& schedule) {
  const bool only_left =
      schedule.is_constant(dot.operands[0]) && !schedule.is_constant(dot.operands[1]);
  return only_left ? 0 : 1;
}

/// The zeros go in before any widening, which packing may leave for run time.
Expr zero_outside(Expr value, std::span<const Bound> bounds) {
  const DType type = value->type;
  if (value->op == Op::Cast) {
    value = Expr(value->operands[0]);
  }
  for (const Bound& bound : bounds) {
    value =
        select(less(position(bound.index), value_of(DType::I32, bound.size.value_or(bound.extent))),
               value, 0);
  }
  return cast(type, value);
}

/// The group's two halves, with their elements taking turns.
Expr interleaved(const Expr& value, Var group) {
  const Index place = ((Index(group) % 2) * (group.extent / 2)) + (Index(group) / 2);
  return substitute(value, [&](Var var) { return var == group ? place : Index(var); });
}

/// For each result, the sum of the weights that go into it.
Expr sum_of_weights(const Expr& weights, const Nest& nest, Constants& constants) {
  const std::vector<Var> summed = vars_of(loops_where(nest.loops, std::not_fn(&Loop::is_spatial)));
  std::vector<Var> vars = vars_used({&weights, 1}, constants.schedule().loops_through(nest));
  std::erase_if(vars, [&](Var var) { return std::ranges::count(summed, var) > 0; });
  return constants.look_up(constants.tabulate(cast(DType::I32, weights), vars, summed), vars);
}

}  // namespace

void complete_dot(Nest& nest, Constants& constants) {
  Dot* dot = nest.dot();
  if (dot == nullptr) {
    return;
  }
  const Schedule& schedule = constants.schedule();
  for (size_t i = 0; i < dot->operands.size(); ++i) {
    if (is_zeroed(*dot, i, schedule)) {
      dot->operands[i] = zero_outside(dot->operands[i], nest.reduction_bounds());
    }
  }
  if (dot->intrinsic->interleaves_right()) {
    dot->operands[1] = interleaved(dot->operands[1], nest.loops.back().var);
  }
  if (dot->shift != 0) {
    // The sum of (x + shift) * w is too large by shift times the sum of w.
    const Expr sums = sum_of_weights(dot->operands[weights_of(*dot, schedule)], nest, constants);
    nest.reduction->initial = nest.reduction->initial - (sums * static_cast<double>(dot->shift));
  }
}

bool is_zeroed(const Dot& dot, size_t operand, const Schedule& schedule) {
  return is_float(dot.intrinsic->left) || operand == weights_of(dot, schedule);
}

}  // namespace whet::lowering
