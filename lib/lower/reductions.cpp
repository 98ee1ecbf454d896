#include <algorithm>

#include "passes.h"
#include "whet/workload/rewrite.h"

namespace whet {

size_t zeroed_operand(const Dot& dot, const Schedule& schedule) {
  return schedule.is_constant(dot.operands[1]) || !schedule.is_constant(dot.operands[0]) ? 1 : 0;
}

void complete_dot(Nest& nest, Constants& constants) {
  if (nest.dot() == nullptr) {
    return;
  }
  const Schedule& schedule = constants.schedule();
  Expr& weights = nest.dot()->operands[zeroed_operand(*nest.dot(), schedule)];

  // The zeros go in before any widening, which packing may leave for run time.
  const DType type = weights->type;
  if (weights->op == Op::Cast) {
    weights = Expr(weights->operands[0]);
  }
  for (const Bound& bound : nest.reduction_bounds()) {
    weights = select(less(position(bound.index), static_cast<double>(bound.extent)), weights, 0);
  }
  weights = cast(type, weights);

  if (nest.dot()->shift != 0) {
    std::vector<Loop> spatial = schedule.loops_through(nest);
    std::vector<Var> summed;
    for (const Loop& loop : nest.loops) {
      if (!loop.is_spatial()) {
        summed.push_back(loop.var);
      }
    }
    std::erase_if(spatial,
                  [&](const Loop& loop) { return std::ranges::count(summed, loop.var) > 0; });
    const std::vector<Var> vars = vars_used({&weights, 1}, spatial);
    const Expr sums =
        constants.look_up(constants.tabulate(cast(DType::I32, weights), vars, summed), vars);
    nest.reduction->initial =
        nest.reduction->initial - (sums * static_cast<double>(nest.dot()->shift));
  }
}

void hoist_bias(Nest& nest, const Schedule& schedule) {
  const auto is_accumulator = [](const Expr& node) { return node->op == Op::Accumulator; };
  std::vector<Expr> users = post_order(nest.result);
  std::erase_if(users, [&](const Expr& node) {
    return std::ranges::none_of(children(node), is_accumulator);
  });
  if (users.size() != 1 || users[0]->op != Op::Add || nest.reduction->reducer != Reducer::Sum) {
    return;
  }
  const Expr& sum = users[0];
  const Expr& bias = sum->operands[is_accumulator(sum->operands[0]) ? 1 : 0];
  if (schedule.is_constant(bias)) {
    nest.reduction->initial = nest.reduction->initial + bias;
    nest.result = replace(nest.result, sum, accumulator(sum->type));
  }
}

}  // namespace whet
