#include "whet/lower/lower.h"

#include <fmt/format.h>

#include "emit.h"
#include "passes.h"
#include "whet/support/error.h"

namespace whet {

Kernel lower(const Schedule& schedule, std::span<const Tensor> constants, const Target& target,
             const Storages& storages, size_t most_values) {
  if (const Features missing = missing_features(target, schedule.features()); !missing.empty()) {
    throw UserError("the trace needs {}, which the target lacks", fmt::join(missing, " and "));
  }
  Schedule specialized = schedule;
  Constants values(specialized, constants);
  const bool rounds_toward_zero = can_round_toward_zero(schedule, target);
  for (Nest& nest : specialized.nests) {
    nest.transform([&](const Expr& expr) { return fold_uniform(expr, values); });
    shorten_sums(nest, specialized);
    expand_rescales(nest, values, rounds_toward_zero);
    complete_dot(nest, values);
    hoist_bias(nest, specialized);
    pack_constants(nest, values);
    expand_math(nest, target);
  }
  return emit_kernel(values, target, storages, most_values);
}

}  // namespace whet
