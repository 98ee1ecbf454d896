#include "passes/fold_uniform_constants.h"

#include "constants.h"
#include "whet/lower/lower.h"
#include "whet/workload/rewrite.h"

namespace whet::lowering {

void fold_uniform_constants(Nest& nest, const Constants& constants) {
  const auto fold = [&](const Expr& node) {
    const bool reads_constant =
        node->op == Op::Load && !node->access.fill && constants.schedule().is_constant(node);
    if (!reads_constant || !is_uniform(constants[node->access.tensor])) {
      return node;
    }
    return literal_word(node->type, constants[node->access.tensor].word(0));
  };
  nest.transform([&](const Expr& expr) { return rewrite(expr, fold); });
}

}  // namespace whet::lowering
