// A window is found by its indices: a reduction loop of three taps that moves the data as far as a
// spatial loop does, or half as far, where that leaves the weights alone. Everything else is
// carried along as it is.
#include <algorithm>
#include <bit>

#include "minimal_filter.h"
#include "table.h"
#include "whet/schedule/handles.h"
#include "whet/support/arithmetic.h"
#include "whet/support/error.h"
#include "whet/workload/rewrite.h"

namespace whet::primitives {
namespace {

using Vars = std::vector<Var>;

/// One dimension of the window.
struct Side {
  Var place;  ///< The spatial loop that moves the window.
  Var tap;    ///< The reduction loop within it.
};

struct Convolution {
  Expr data;  ///< Both are loads.
  Expr weights;
  std::vector<Side> sides;
  int64_t stride = 1;
};

Expr unwidened(const Expr& factor) {
  return factor->op == Op::Cast && factor->type == DType::I32 ? factor->operands[0] : factor;
}

bool slide_together(const Access& access, Var place, Var tap, int64_t step) {
  return access.offset().uses(tap.id) &&
         std::ranges::all_of(access.subscripts, [&](const Subscript& subscript) {
           const std::optional<int64_t> stride = subscript.index.stride(tap.id);
           return stride && *stride * step == subscript.index.stride(place.id);
         });
}

std::vector<Side> sides_of(const Convolution& convolution, const Nest& nest) {
  std::vector<Side> sides;
  for (const Loop& place : nest.loops) {
    for (const Loop& tap : nest.loops) {
      const auto is_taken = [&](const Side& side) {
        return side.place == place.var || side.tap == tap.var;
      };
      if (place.is_spatial() && !tap.is_spatial() && tap.var.extent == window_taps &&
          !uses(convolution.weights, place.var.id) && std::ranges::none_of(sides, is_taken) &&
          slide_together(convolution.data->access, place.var, tap.var, convolution.stride)) {
        sides.push_back({place.var, tap.var});
      }
    }
  }
  return sides;
}

Convolution convolution_of(const Schedule& schedule, const Nest& nest) {
  const auto is_untouched = [&](const Loop& loop) {
    return loop.kind == Loop::Kind::Serial && !schedule.is_host(loop) && !loop.initializes &&
           !loop.collects;
  };
  if (nest.host || !nest.bounds.empty() || !std::ranges::all_of(nest.loops, is_untouched)) {
    throw UserError("'{}' must be transformed before its loops are scheduled", nest.name);
  }
  const Expr term = nest.expressions().front();
  if (!nest.reduction || nest.reduction->reducer != Reducer::Sum || nest.dot() != nullptr ||
      term->op != Op::Mul) {
    throw UserError("'{}' is not a sum of products", nest.name);
  }
  Convolution found{unwidened(term->operands[0]), unwidened(term->operands[1])};
  const auto is_plain = [](const Expr& read) {
    return read->op == Op::Load && is_regular(read->access) &&
           (read->type == DType::F32 || read->type == DType::I8 || read->type == DType::U8);
  };
  if (!is_plain(found.data) || !is_plain(found.weights) || !schedule.is_constant(found.weights)) {
    throw UserError("'{}' does not multiply floats or bytes by constants", nest.name);
  }
  for (const int64_t stride : {1, 2}) {
    found.stride = stride;
    found.sides = sides_of(found, nest);
    if (found.sides.size() >= 2) {
      found.sides.erase(found.sides.begin(), found.sides.end() - 2);
      return found;
    }
  }
  throw UserError("'{}' has no 3x3 window that moves by one element, or by two", nest.name);
}

/// Unrolling the loop leaves only the option that it selects.
Expr pick(const Index& which, const Line& options) {
  Expr chosen = options.back();
  for (size_t i = options.size() - 1; i-- > 0;) {
    chosen = select(less(position(which), static_cast<double>(i + 1)), options[i], chosen);
  }
  return chosen;
}

/// Element (y, x) of a square whose columns, and then rows, have gone through `transform`.
Expr transformed(Line (*transform)(const Line&), int64_t size, const Index& y, const Index& x,
                 const std::function<Expr(int64_t, int64_t)>& element) {
  Line row;
  for (int64_t j = 0; j < size; ++j) {
    Line column;
    for (int64_t i = 0; i < size; ++i) {
      column.push_back(element(i, j));
    }
    row.push_back(pick(y, transform(column)));
  }
  return pick(x, transform(row));
}

Vars joined(Vars first, const Vars& second, const Vars& third = {}) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

Expr element_of(const Schedule& schedule, TensorId tensor, const Vars& vars) {
  Access access{tensor};
  for (const Var var : vars) {
    access.subscripts.push_back({var, var.extent});
  }
  return load(schedule[tensor].type.dtype, std::move(access));
}

/// Replaces two variables, and leaves the others alone.
Expr with_values(const Expr& expr, Var first, const Index& first_value, Var second,
                 const Index& second_value) {
  return substitute(expr, [&](Var var) -> Index {
    if (var == first) {
      return first_value;
    }
    return var == second ? second_value : var;
  });
}

class Rewriter {
 public:
  Rewriter(Schedule& schedule, const Nest& nest, int64_t tile)
      : schedule_(schedule),
        nest_(nest),
        names_(winograd_stages_of({nest.name})),
        window_(convolution_of(schedule, nest)),
        filter_(minimal_filter(tile, window_.stride)) {
    for (const Side& side : window_.sides) {
      tiles_.push_back(schedule.new_var(ceil_div(side.place.extent, tile)));
      points_.push_back(schedule.new_var(filter_.span()));
    }
    for (const Loop& loop : nest.loops) {
      const auto holds = [&](const Side& side) {
        return side.place == loop.var || side.tap == loop.var;
      };
      if (std::ranges::any_of(window_.sides, holds)) {
        continue;
      }
      if (!loop.is_spatial()) {
        channels_.push_back(loop.var);
      } else if (uses(window_.data, loop.var.id)) {
        images_.push_back(loop.var);
      } else {
        filters_.push_back(loop.var);
      }
    }
  }

  std::vector<Nest> run() {
    const Vars outer = joined(images_, tiles_, points_);
    Nest input = schedule_.new_nest(names_.input.stage.name,
                                    stage_over(transformed_data(), joined(outer, channels_)));
    const DType type = nest_.reduction->initial->type;
    const Expr term =
        cast(type, element_of(schedule_, input.store.tensor, joined(outer, channels_))) *
        cast(type, transformed_weights());
    Nest products =
        schedule_.new_nest(nest_.name, stage_over(term, joined(outer, filters_), channels_));
    schedule_[products.store.tensor].name += ".products";
    name_loops(input, names_.input);
    name_loops(products, names_.products);
    return {input, products,
            output_of(element_of(schedule_, products.store.tensor, joined(outer, filters_)))};
  }

 private:
  void name_loops(Nest& nest, const WinogradStages::Part& part) const {
    size_t position = images_.size();
    for (const LoopHandle& loop : {part.tile_y, part.tile_x, part.y, part.x}) {
      nest.loops[position++].name = loop.name;
    }
  }

  Expr transformed_data() const {
    const bool is_real = window_.data->type == DType::F32;
    const auto element = [&](int64_t y, int64_t x) {
      Expr value = window_.data;
      for (size_t i = 0; i < window_.sides.size(); ++i) {
        const auto [place, tap] = window_.sides[i];
        const Index first = Index(tiles_[i]) * filter_.tile;
        const int64_t within = i == 0 ? y : x;
        value = with_values(value, place, first, tap, within);
        const Index source = (first * filter_.stride) + within;
        const int64_t length = filter_.reach(place.extent);
        // What the last tile reads beyond the data cancels out, but not if it is a NaN.
        if (is_real && !window_.data->access.fill && !source.bounds().within(length)) {
          value = select(less(position(source), static_cast<double>(length)), value, 0);
        }
      }
      return is_real ? value : cast(DType::I16, value);
    };
    return transformed(filter_.input, filter_.span(), points_[0], points_[1], element);
  }

  Expr transformed_weights() {
    Vars rest = joined(images_, filters_, channels_);
    std::erase_if(rest, [&](Var var) { return !uses(window_.weights, var.id); });
    const Stage taps =
        stage_over(window_.weights, joined({window_.sides[0].tap, window_.sides[1].tap}, rest));
    const Vars vars = joined(points_, rest);
    const DType type = window_.weights->type == DType::F32 ? DType::F32 : DType::I16;
    schedule_.buffers.push_back(
        {names_.weights.name,
         {type, extents_of(vars)},
         Buffer::Kind::Constant,
         [taps, &filter = filter_](const TensorLookup& constants, const Deadline& deadline) {
           return filter.transform_weights(evaluate(taps, constants, deadline), deadline);
         }});
    return element_of(schedule_, static_cast<TensorId>(schedule_.buffers.size() - 1), vars);
  }

  /// Integers are known only modulo 2^32. That is enough to divide out the odd part of the scale,
  /// and the power of two if the sums leave room for it.
  Expr unscaled(const Expr& sum) const {
    if (sum->type == DType::F32) {
      return sum;
    }
    const auto scale = static_cast<uint32_t>(filter_.scale * filter_.scale);
    const int shift = std::countr_zero(scale);
    const auto reach = [](DType type) { return std::max(-min_of(type), max_of(type)); };
    if (filter_.growth() * reach(window_.weights->type) > max_of(DType::I16)) {
      throw UserError("{} weights could overflow with this tile", name_of(window_.weights->type));
    }
    const int64_t most =
        max_of(DType::I32) /
        (window_area * reach(window_.data->type) * reach(window_.weights->type) << shift);
    if (element_count(extents_of(channels_)) > most) {
      throw UserError("the sums could overflow with more than {} channels", most);
    }
    uint32_t inverse = 1;
    while (inverse * (scale >> shift) != 1) {
      inverse *= 2 - (inverse * (scale >> shift));  // Each round doubles the correct bits.
    }
    return (sum * static_cast<int32_t>(inverse)) >> shift;
  }

  Nest output_of(const Expr& product) {
    Nest output = nest_;
    output.name = names_.output.stage.name;
    output.reduction.reset();
    std::erase_if(output.loops, [](const Loop& loop) { return !loop.is_spatial(); });
    const Vars within{schedule_.new_var(filter_.tile), schedule_.new_var(filter_.tile)};
    const Expr sum = unscaled(transformed(
        filter_.output, filter_.span(), within[0], within[1],
        [&](int64_t y, int64_t x) { return with_values(product, points_[0], y, points_[1], x); }));
    output.result = rewrite(
        output.result, [&](const Expr& node) { return node->op == Op::Accumulator ? sum : node; });
    const Loops over_tiles{names_.output.tile_y, names_.output.tile_x};
    const Loops within_tile{names_.output.y, names_.output.x};
    for (size_t i = 0; i < window_.sides.size(); ++i) {
      const Var place = window_.sides[i].place;
      const Index index = (Index(tiles_[i]) * filter_.tile) + within[i];
      *std::ranges::find(output.loops, place, &Loop::var) = {over_tiles[i].name, tiles_[i]};
      output.loops.push_back({within_tile[i].name, within[i]});
      output.substitute([&](Var var) { return var == place ? index : var; });
      if (place.extent % filter_.tile != 0) {
        output.bounds.push_back({index, place.extent});
      }
    }
    return output;
  }

  Schedule& schedule_;
  const Nest nest_;
  const WinogradStages names_;
  Convolution window_;
  const MinimalFilter& filter_;
  Vars tiles_;
  Vars points_;    ///< Within a transformed tile.
  Vars images_;    ///< The other spatial loops that move the data,
  Vars filters_;   ///< and those that do not.
  Vars channels_;  ///< The other reduction loops.
};

/// Computes a 3x3 window's sums by Winograd's algorithm, `tile` x `tile` results at once. The stage
/// is left with the products, between two new ones that transform its input and its output.
void winograd(Schedule& schedule, Name stage, int64_t tile) {
  const std::vector<Nest> nests = Rewriter(schedule, schedule.nest(stage), tile).run();
  const auto place = schedule.nests.erase(std::ranges::find(schedule.nests, stage, &Nest::name));
  schedule.nests.insert(place, nests.begin(), nests.end());
  schedule.spreads_nan = true;  // Each output of a tile is a sum over all of its inputs.
}

}  // namespace

std::vector<Primitive> winograd_primitives() {
  return {
      row("winograd STAGE TILE", winograd),
  };
}

}  // namespace whet::primitives
