#include <algorithm>

#include "rules/rules.h"
#include "whet/workload/rewrite.h"

namespace whet::rules {
namespace {

/// Copies of a reduction's body: those of a 3x3 window by default, and at most.
constexpr int64_t usual_borders = 9;
constexpr int64_t most_borders = 27;

enum Caching : uint8_t {
  Direct,
  Copied,  ///< Padded and converted.
  Packed,  ///< Also laid out as the vectors are read.
};

bool is_converted(const Sketch& sketch, const Plan& plan, const Read& read) {
  const Dot* dot = sketch.schedule().nest(plan.stage()).dot();
  const TensorId tensor = sketch.schedule().tensor(read.tensor);
  return dot != nullptr && std::ranges::any_of(dot->operands, [&](const Expr& operand) {
           return operand->op != Op::Load && loads_in(operand).back()->access.tensor == tensor;
         });
}

Caching choose_caching(Sketch& sketch, const Plan& plan, const Read& read) {
  const bool is_dot = plan.intrinsic != nullptr;
  const bool converted = is_converted(sketch, plan, read);
  std::vector<int64_t> options{Direct};
  Caching preferred = Direct;
  if (plan.anatomy.is_product && plan.is_stationary(read) && plan.rows &&
      plan.columns->is_spatial() && !plan.group_is_fused) {
    options.push_back(Packed);
    preferred =
        is_dot || read.is_strided(*plan.columns) || plan.rows->var.extent >= 64 ? Packed : Direct;
  } else if (read.is_padded || converted) {
    options.push_back(Copied);
    // Peeling spares a copy, and a float kernel the products with zeros; but it multiplies code.
    const bool peels_well =
        !plan.is_contraction() || (!is_dot && plan.anatomy.reducing.back().var.extent >= 8);
    preferred =
        peels_well && read.borders <= usual_borders && !plan.group_is_fused ? Direct : Copied;
    if (is_dot && !plan.is_broadcast(read) && !plan.group_is_fused) {
      options.push_back(Packed);
    }
  }
  return static_cast<Caching>(
      sketch.choose(plan.stage(), read.tensor + ".caching", options, preferred).value);
}

Expr load_of(const Nest& nest, TensorId tensor) {
  const std::vector<Expr> loads = nest.loads();
  return *std::ranges::find(loads, tensor, [](const Expr& load) { return load->access.tensor; });
}

/// A stationary operand is packed whole; of a sliding one, only the groups are brought together.
void pack(Sketch& sketch, const Plan& plan, const Read& read, const std::string& cache) {
  Names loops{plan.group};
  if (plan.is_stationary(read)) {
    const Schedule& schedule = sketch.schedule();
    const Nest& nest = schedule.nest(plan.stage());
    const Expr cached = load_of(nest, schedule.tensor(cache));
    loops.clear();
    for (const Loop& loop : nest.loops) {
      if (uses(cached, loop.var.id)) {
        loops.push_back(loop.name);
      }
    }
  }
  sketch.attempt(fmt::format("transform_layout {} {}", cache, fmt::join(loops, " ")));
}

/// A large cache is made piece by piece, in the outer loops that do not make it repeat itself.
void place(Sketch& sketch, const Plan& plan, const std::string& cache) {
  const Schedule& schedule = sketch.schedule();
  const Nest& nest = schedule.nest(plan.stage());
  const TensorId tensor = schedule.tensor(cache);
  const Expr cached = load_of(nest, tensor);
  const int64_t parallel = std::ranges::count(nest.loops, Loop::Kind::Parallel, &Loop::kind);

  std::vector<int64_t> depths{0};
  int64_t preferred = 0;
  int64_t bytes = schedule[tensor].type.bytes();
  const int64_t fitting =
      parallel > 0 && bytes > sketch.resources().l1_bytes / 4 ? 0 : sketch.resources().l2_bytes / 4;
  for (int64_t depth = 1; depth <= std::ssize(plan.outer) && plan.anatomy.pinned.empty(); ++depth) {
    const Var var = nest.loops[depth - 1].var;
    if (var.extent > 1 && !uses(cached, var.id)) {
      break;
    }
    if (depth >= parallel && (var.extent > 1 || depth == parallel)) {
      depths.push_back(depth);
      preferred = bytes > fitting && (preferred == 0 || fitting > 0) ? depth : preferred;
    }
    bytes /= var.extent;
  }
  if (const int64_t depth = sketch.choose(cache, "depth", depths, preferred).value; depth > 0) {
    sketch.step("compute_at {} {} {}", cache, plan.stage(), nest.loops[depth - 1].name);
  }
}

}  // namespace

Names cache_operands(Sketch& sketch, const Plan& plan) {
  const std::string& stage = plan.stage();
  Names caches;
  bool needs_peeling = sketch.schedule().nest(stage).is_cache;
  for (const Read& read : plan.anatomy.reads) {
    if (read.is_constant) {
      // Wider weights save an instruction in each tile, and cost bandwidth where there is one tile.
      if (is_converted(sketch, plan, read) &&
          sketch.choose_flag(stage, read.tensor + ".widened", plan.rows.has_value())) {
        sketch.step("cache_read {} {}", stage, read.tensor);
      }
      continue;
    }
    const bool is_open = read.is_cacheable && !plan.anatomy.reducing.empty() &&
                         !sketch.schedule().nest(stage).host &&
                         std::ranges::count(plan.anatomy.reads, read.tensor, &Read::tensor) == 1;
    const Caching caching = is_open ? choose_caching(sketch, plan, read) : Direct;
    if (caching == Direct || !sketch.attempt(fmt::format("cache_read {} {}", stage, read.tensor))) {
      needs_peeling =
          needs_peeling ||
          (read.is_padded && (read.borders <= most_borders || plan.anatomy.reducing.empty()));
      continue;
    }
    caches.push_back(fmt::format("{}.{}", stage, read.tensor));
    if (caching == Packed) {
      pack(sketch, plan, read, caches.back());
    }
    place(sketch, plan, caches.back());
  }
  if (needs_peeling) {
    Names loops = plan.outer;
    loops.insert(loops.end(), plan.serial_reduction.begin(), plan.serial_reduction.end());
    sketch.mark("partition", stage, loops);
  }
  return caches;
}

}  // namespace whet::rules
