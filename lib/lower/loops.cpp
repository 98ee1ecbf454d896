#include "loops.h"

#include "whet/workload/rewrite.h"

namespace whet::lowering {

std::vector<Var> vars_of(std::span<const Loop> loops) {
  std::vector<Var> vars(loops.size());
  std::ranges::transform(loops, vars.begin(), &Loop::var);
  return vars;
}

std::vector<Var> vars_used(std::span<const Expr> expressions, std::span<const Loop> loops) {
  Indices indices;
  for (const Expr& expr : expressions) {
    std::ranges::copy(indices_in(expr), std::back_inserter(indices));
  }
  const auto is_used = [&](const Loop& loop) {
    return std::ranges::any_of(indices,
                               [&](const Index& index) { return index.uses(loop.var.id); });
  };
  return vars_of(loops_where(loops, is_used));
}

Index iteration_of(std::span<const Loop> loops) {
  const std::vector<Var> vars = vars_of(loops);
  return flatten({vars.begin(), vars.end()}, extents_of(vars));
}

}  // namespace whet::lowering
