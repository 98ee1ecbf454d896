// A nest is emitted in three zones. Outside its register level, loops only repeat. At that level
// the accumulators of one tile become SSA values, which the loops inside carry along. And where a
// schedule starts or finishes accumulators further out, they wait in scratch memory in between.
#include "emit.h"

#include <algorithm>
#include <cmath>

#include "fragments.h"
#include "grid.h"
#include "passes.h"
#include "point.h"
#include "prefetch.h"
#include "results.h"
#include "staging.h"
#include "walker.h"

namespace whet {
namespace {

/// What the nests of a kernel share.
struct Context {
  const Constants& constants;
  const Target& target;
  Frame& frame;
  Memory& memory;
  Grid& grid;
};

template <typename Predicate>
std::vector<Loop> loops_where(std::span<const Loop> loops, Predicate predicate) {
  std::vector<Loop> chosen;
  std::ranges::copy_if(loops, std::back_inserter(chosen), predicate);
  return chosen;
}

std::vector<Var> vars_of(std::span<const Loop> loops) {
  std::vector<Var> vars(loops.size());
  std::ranges::transform(loops, vars.begin(), &Loop::var);
  return vars;
}

/// An array with an element for each iteration of the loops.
Access array_over(TensorId tensor, std::span<const Loop> loops) {
  Access array{tensor};
  for (const Loop& loop : loops) {
    array.subscripts.push_back({loop.var, loop.var.extent});
  }
  return array;
}

void emit_nest(const Context& context, const Nest& nest);
void emit_nests(const Context& context, std::optional<VarId> host);

class NestEmitter {
 public:
  NestEmitter(const Context& context, const Nest& nest)
      : context_(context),
        frame_(context.frame),
        builder_(context.frame.builder()),
        nest_(nest),
        levels_(context.constants.schedule().levels(nest)),
        walker_(context.frame, context.memory, nest),
        prefetches_(plan_prefetches(context.constants.schedule(), nest)),
        reduction_bounds_(nest.reduction_bounds()) {
    const std::span<const Loop> inner = std::span(nest.loops).subspan(levels_.registers);
    tile_ =
        loops_where(inner, [](const Loop& loop) { return loop.is_spatial() && !loop.is_lanes(); });
    partials_ = loops_where(inner, [](const Loop& loop) {
      return loop.role == Loop::Role::Partial && !loop.is_lanes();
    });
    vector_loops_ = nest.loops_of(Loop::Kind::Vector);
    if (nest.threads_per_iteration() > 1) {
      fragments_.emplace(frame_, context.memory, context.constants.schedule(), nest,
                         context.grid.lane());
      vector_loops_ = fragments_->result_loops();
    }
    result_lanes_ = vars_of(loops_where(vector_loops_, &Loop::is_spatial));
    std::ranges::copy_if(nest.bounds, std::back_inserter(result_bounds_), [&](const Bound& bound) {
      return std::ranges::count(reduction_bounds_, bound.index, &Bound::index) == 0;
    });
    // Scratch for accumulators takes a number that no tensor of the schedule has.
    const std::span<const Loop> held =
        std::span(nest.loops).subspan(std::min(levels_.initial, levels_.finish));
    scratch_ = array_over(static_cast<TensorId>(-1 - static_cast<int>(nest.store.tensor)),
                          loops_where(held, &Loop::is_spatial));
  }

  void emit() {
    walker_.fork(context_.target.threads, [&] {
      if (std::min(levels_.initial, levels_.finish) < levels_.registers) {
        context_.memory.allocate(scratch_.tensor,
                                 {nest_.reduction->initial->type, scratch_.shape()});
      }
      emit_from(0);
    });
  }

 private:
  /// The place of each accumulator in the list that loops carry, by its point in the tile.
  using Slots = std::map<std::pair<int64_t, int64_t>, size_t>;

  Point point_in(Lanes lanes) const { return {frame_, context_.memory, std::move(lanes)}; }
  Results results() const {
    return {frame_, context_.memory, nest_, resources_of(context_.target).vector_bytes};
  }
  int64_t place_in(std::span<const Loop> loops) const {
    return frame_.resolve(array_over({}, loops).offset()).constant();
  }

  void emit_from(size_t level) {
    if (level == levels_.registers) {
      nest_.reduction ? reduce_tile() : finish_tile([] { return std::optional<ir::Value>(); });
      return;
    }
    const std::vector<Loop> tiles = loops_where(
        std::span(nest_.loops).subspan(level, levels_.registers - level), &Loop::is_spatial);
    if (level == levels_.initial) {
      walker_.iterate(tiles, [&] {
        for_each_point(
            [&](const Lanes& lanes) { keep(point_in(lanes).value_of(nest_.reduction->initial)); });
      });
    }
    iterate_with_guests(nest_.loops[level], {}, [&] { emit_from(level + 1); });
    if (level == levels_.finish) {
      walker_.iterate(tiles, [&] { finish_tile([&] { return kept(); }); });
    }
  }

  void iterate_with_guests(const Loop& loop, std::span<ir::Value> carried, const Walker::Body& body,
                           const Walker::Filter& filter = {}) {
    Staging staging(frame_, context_.constants.schedule(), loop,
                    [&](const Nest& cache) { emit_nest(context_, cache); });
    staging.before_loop();
    walker_.iterate(
        loop, carried,
        [&] {
          staging.begin_iteration();
          for (const Prefetch& line : prefetches_) {
            if (line.loop == loop.var.id) {
              context_.memory.prefetch(line.tensor, line.bytes);
            }
          }
          emit_nests(context_, loop.var.id);
          body();
        },
        filter);
  }

  /// Threads of a GPU would have to wait for each other, and 0 times an infinite weight is no 0.
  Walker::Filter zero_filter(const Loop& loop) {
    const std::optional<Expr> factor =
        loop.skips_zeros ? context_.constants.schedule().common_factor(nest_, loop) : std::nullopt;
    if (!factor || context_.target.is_gpu() ||
        !is_finite(std::get<Expr>(nest_.reduction->term)->operands[1])) {
      return {};
    }
    return [this, factor](const Lanes& lanes) {
      const Expr is_zero = make(Op::Equal, {*factor, literal((*factor)->type, 0)});
      return builder_.compute(Op::Xor,
                              {point_in(lanes).value_of(is_zero), builder_.scalar(DType::Bool, 1)});
    };
  }

  /// Visits the points of the register tile that exist.
  void for_each_point(const std::function<void(const Lanes&)>& visit) {
    walker_.iterate(tile_, [&] {
      const Lanes lanes = frame_.restricted(Lanes(result_lanes_), result_bounds_);
      if (!lanes.is_empty()) {
        visit(lanes);
      }
    });
  }

  void keep(ir::Value sum) {
    context_.memory.store(scratch_.tensor, scratch_.offset(), Lanes(result_lanes_), sum);
  }
  ir::Value kept() {
    return context_.memory.load(scratch_.tensor, scratch_.offset(), Lanes(result_lanes_), true);
  }

  void finish_tile(const std::function<std::optional<ir::Value>()>& accumulator) {
    Results tile = results();
    const bool may_copy = nest_.is_shared && context_.target.has("sm_80");
    for_each_point([&](const Lanes& lanes) {
      if (!may_copy || !copy_in_background(frame_, context_.memory, nest_, lanes)) {
        tile.add(lanes, accumulator());
      }
    });
    tile.flush();
  }

  ir::Value starting_value(const Lanes& lanes) {
    return levels_.initial == levels_.registers ? point_in(lanes).value_of(nest_.reduction->initial)
                                                : kept();
  }

  void reduce_tile() {
    const Reduction& reduction = *nest_.reduction;
    const bool has_partials = !partials_.empty() || vector_loops_.size() > result_lanes_.size() ||
                              nest_.shared_reduction() != nullptr;
    const Expr identity = identity_of(reduction.reducer, reduction.initial->type);
    const int width = Lanes(vars_of(vector_loops_)).count();
    Slots slots;
    std::vector<ir::Value> sums;
    for_each_point([&](const Lanes& lanes) {
      walker_.iterate(partials_, [&] {
        slots[{place_in(tile_), place_in(partials_)}] = sums.size();
        sums.push_back(builder_.broadcast(
            has_partials ? point_in(lanes).value_of(identity) : starting_value(lanes), width));
      });
    });
    if (sums.empty()) {
      return;
    }
    reduce_from(levels_.registers, slots, sums);

    Results tile = results();
    for_each_point([&](const Lanes& lanes) {
      const std::span own = std::span(sums).subspan(
          slots.at({place_in(tile_), 0}), element_count(array_over({}, partials_).shape()));
      ir::Value total = fold_lanes(combine(own));
      total = nest_.shared_reduction() != nullptr ? context_.grid.combine(nest_, total) : total;
      total = has_partials ? combine(starting_value(lanes), total) : total;
      levels_.finish == levels_.registers ? tile.add(lanes, total) : keep(total);
    });
    tile.flush();
  }

  void reduce_from(size_t level, const Slots& slots, std::span<ir::Value> sums) {
    if (level < nest_.loops.size()) {
      const Loop& loop = nest_.loops[level];
      iterate_with_guests(
          loop, sums,
          [&] {
            loop.subtotals ? reduce_apart(level + 1, slots, sums)
                           : reduce_from(level + 1, slots, sums);
          },
          zero_filter(loop));
    } else if (const auto slot = slots.find({place_in(tile_), place_in(partials_)});
               slot != slots.end()) {
      ir::Value& sum = sums[slot->second];
      sum = nest_.dot() != nullptr ? add_dot(sum) : add_term(sum);
    }
  }

  void reduce_apart(size_t level, const Slots& slots, std::span<ir::Value> sums) {
    const ir::Type type = builder_.type_of(sums.front());
    std::vector subtotals(sums.size(),
                          builder_.broadcast(builder_.scalar(type.element, 0), type.lanes));
    reduce_from(level, slots, subtotals);
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] = combine(sums[i], subtotals[i]);
    }
  }

  ir::Value add_dot(ir::Value sum) {
    const Dot& dot = *nest_.dot();
    const Lanes all(vars_of(loops_where(nest_.loops, &Loop::is_lanes)));
    if (!fragments_ && frame_.restricted(all, nest_.bounds).is_empty()) {
      return sum;
    }
    const auto operand = [&](size_t which) {
      // Its zeros matter precisely where the reduction overshoots.
      std::vector<Bound> bounds =
          is_zeroed(dot, which, context_.constants.schedule()) ? result_bounds_ : nest_.bounds;
      std::vector<Var> vars = all.vars;
      if (dot.intrinsic->rows > 1) {
        const Var other_side = vars[1 - which];
        std::erase(vars, other_side);
        std::erase_if(bounds, [&](const Bound& bound) { return bound.index.uses(other_side.id); });
      }
      if (fragments_) {
        return fragments_->operand(which, bounds);
      }
      const Lanes lanes = frame_.restricted(Lanes(vars), bounds);
      return builder_.broadcast(point_in(lanes).value_of(dot.operands[which]), lanes.count());
    };
    const ir::Value left = operand(0);
    return builder_.dot(*dot.intrinsic, sum, left, operand(1));
  }

  ir::Value add_term(ir::Value sum) {
    const Lanes counted = frame_.restricted(Lanes(vars_of(vector_loops_)), reduction_bounds_);
    const Lanes lanes = frame_.restricted(counted, result_bounds_);
    if (lanes.is_empty()) {
      return sum;
    }
    Point point = point_in(lanes);
    const auto& term = std::get<Expr>(nest_.reduction->term);
    ir::Value next = sum;
    if (nest_.reduction->reducer != Reducer::Sum || term->op != Op::Mul) {
      next = combine(sum, point.value_of(term));
    } else if (const ir::Value left = point.value_of(term->operands[0]);
               builder_.uniform(left) != 0 || !is_finite(term->operands[1])) {
      // Products of padding are left out, unless they could make a NaN.
      const ir::Value right = point.value_of(term->operands[1]);
      next = term->type == DType::F32 ? builder_.compute(Op::MulAdd, {left, right, sum})
                                      : combine(sum, point.value_of(term));
    }
    return builder_.compute(Op::Select, {frame_.mask_of(counted), next, sum});
  }

  bool is_finite(const Expr& factor) {
    if (factor->type != DType::F32) {
      return true;
    }
    if (factor->op != Op::Load || factor->access.fill ||
        !context_.constants.schedule().is_constant(factor)) {
      return false;
    }
    if (!weights_are_finite_) {
      const Tensor& weights = context_.constants[factor->access.tensor];
      weights_are_finite_ = true;
      for (int64_t i = 0, size = weights.size(); i < size && *weights_are_finite_; ++i) {
        weights_are_finite_ = std::isfinite(weights.number(i));
      }
    }
    return *weights_are_finite_;
  }

  ir::Value combine(ir::Value left, ir::Value right) {
    return builder_.compute(op_of(nest_.reduction->reducer), {left, right});
  }

  ir::Value combine(std::span<const ir::Value> values) {
    if (values.size() == 1) {
      return values.front();
    }
    const ir::Value first = combine(values.first(values.size() / 2));
    return combine(first, combine(values.subspan(values.size() / 2)));
  }

  /// Combines the lanes of the partial vector loops, halving one of them at a time.
  ir::Value fold_lanes(ir::Value value) {
    Lanes lanes(vars_of(vector_loops_));
    for (size_t i = 0; i < vector_loops_.size(); ++i) {
      while (!vector_loops_[i].is_spatial() && lanes.vars[i].extent > 1) {
        std::array<std::vector<int>, 2> halves;
        for (int lane = 0; lane < lanes.count(); ++lane) {
          halves[2 * lanes.coordinate(lane, lanes.vars[i]) / lanes.vars[i].extent].push_back(lane);
        }
        const ir::Value lower = builder_.shuffle({value}, halves[0]);
        value = combine(lower, builder_.shuffle({value}, halves[1]));
        lanes.vars[i].extent /= 2;
        lanes = Lanes(lanes.vars);
      }
    }
    return value;
  }

  const Context& context_;
  Frame& frame_;
  ir::Builder& builder_;
  const Nest& nest_;
  Levels levels_;
  Walker walker_;
  std::vector<Prefetch> prefetches_;
  std::vector<Bound> reduction_bounds_;
  std::vector<Bound> result_bounds_;
  std::vector<Loop> tile_;      ///< The unrolled spatial loops inside the register level.
  std::vector<Loop> partials_;  ///< The unrolled partial ones.
  std::vector<Loop> vector_loops_;
  std::vector<Var> result_lanes_;  ///< Of the spatial vector loops.
  Access scratch_;
  std::optional<Fragments> fragments_;
  std::optional<bool> weights_are_finite_;
};

void emit_nest(const Context& context, const Nest& nest) {
  const auto emit = [&] { NestEmitter(context, nest).emit(); };
  const TensorType& type = context.constants.schedule()[nest.store.tensor].type;
  if (nest.is_shared) {
    context.memory.allocate_shared(nest.store.tensor, type);
    context.grid.cooperate(nest, emit);
    return;
  }
  context.memory.allocate(nest.store.tensor, type);
  context.target.is_gpu() && !nest.host ? context.grid.launch(nest, emit) : emit();
}

void emit_nests(const Context& context, std::optional<VarId> host) {
  for (const Nest& nest : context.constants.schedule().nests) {
    if (nest.host == host && !nest.is_shared) {
      emit_nest(context, nest);
    }
  }
}

}  // namespace

Kernel emit_kernel(const Constants& constants, const Target& target, const Storages& storages,
                   size_t most_values) {
  // A GPU has long pointers too, but its registers are short.
  const bool has_long_indices = target.architecture().ends_with("64") && !target.is_gpu();
  ir::Builder builder(argument_count(constants.schedule()), most_values);
  Frame frame(builder, constants.schedule(), has_long_indices ? DType::I64 : DType::I32);
  Memory memory(frame, constants, storages, target);
  Grid grid(frame, memory, constants.schedule());
  emit_nests({constants, target, frame, memory, grid}, std::nullopt);
  return {std::move(builder).finish(), memory.take_constants(), memory.workspace_bytes()};
}

}  // namespace whet
