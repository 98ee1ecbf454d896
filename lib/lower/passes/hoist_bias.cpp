#include "passes/hoist_bias.h"

#include <algorithm>

#include "whet/workload/rewrite.h"

namespace whet::lowering {

void hoist_bias(Nest& nest, const Schedule& schedule) {
  const auto is_accumulator = [](const Expr& node) { return node->op == Op::Accumulator; };
  std::vector<Expr> users = post_order(nest.result);
  std::erase_if(users, [&](const Expr& node) {
    return std::ranges::none_of(children(node), is_accumulator);
  });
  // Any other user would need the sum without the bias.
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

}  // namespace whet::lowering
