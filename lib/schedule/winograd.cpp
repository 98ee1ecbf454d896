// Rewrites a window's sums as products of transformed tiles. The pieces of a long window become
// further channels, and all other loops are carried along as they are.
#include <algorithm>
#include <bit>

#include "convolution.h"
#include "table.h"
#include "whet/schedule/handles.h"
#include "whet/support/arithmetic.h"
#include "whet/support/error.h"
#include "whet/workload/rewrite.h"

namespace whet::primitives {
namespace {

using Vars = std::vector<Var>;

/// Unrolling the loop leaves only the option that it selects.
Expr pick(const Index& which, const Line& options) {
  Expr chosen = options.back();
  for (size_t i = options.size() - 1; i-- > 0;) {
    chosen = select(less(position(which), static_cast<double>(i + 1)), options[i], chosen);
  }
  return chosen;
}

/// Which of a filter's transforms.
using Transform = Line (*MinimalFilter::*)(const Line&);

/// Element `at` of a tile whose columns, and then rows, have gone through the transform.
Expr transformed(const Convolution& window, Transform transform, const Vars& at,
                 const std::function<Expr(int64_t, int64_t)>& element) {
  const MinimalFilter& down = *window.sides[0].filter;
  const MinimalFilter& across = *window.sides[1].filter;
  Line row;
  for (int64_t j = 0; j < across.span(); ++j) {
    Line column;
    for (int64_t i = 0; i < down.span(); ++i) {
      column.push_back(element(i, j));
    }
    row.push_back(pick(at[0], (down.*transform)(column)));
  }
  return pick(at[1], (across.*transform)(row));
}

Vars joined(Vars first, const Vars& second, const Vars& third = {}) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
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
        window_(convolution_of(schedule, nest, tile)) {
    for (const Side& side : window_.sides) {
      tiles_.push_back(schedule.new_var(ceil_div(side.place.extent, side.filter->tile)));
      points_.push_back(schedule.new_var(side.filter->span()));
      first_taps_.emplace_back(0);
      if (side.pieces() > 1) {
        pieces_.push_back(schedule.new_var(side.pieces()));
        first_taps_.back() = Index(pieces_.back()) * window_taps;
      }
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
    const Vars summed = joined(pieces_, channels_);
    Nest input = schedule_.new_nest(names_.input.stage.name,
                                    nest_.stage_over(transformed_data(), joined(outer, summed)));
    const DType type = nest_.reduction->initial->type;
    const Expr term = cast(type, element_of(input.store.tensor, joined(outer, summed))) *
                      cast(type, transformed_weights());
    Nest products =
        schedule_.new_nest(nest_.name, nest_.stage_over(term, joined(outer, filters_), summed));
    schedule_[products.store.tensor].name += ".products";
    name_loops(input, names_.input);
    name_loops(products, names_.products);
    return {input, products, output_of(element_of(products.store.tensor, joined(outer, filters_)))};
  }

 private:
  Expr element_of(TensorId tensor, const Vars& vars) const {
    Access access{tensor};
    for (const Var var : vars) {
      access.subscripts.push_back(Subscript::of(var, nest_.size_of(var)));
    }
    return load(schedule_[tensor].type.dtype, std::move(access));
  }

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
        const Side& side = window_.sides[i];
        const Index first = Index(tiles_[i]) * side.filter->tile;
        const Index within = first_taps_[i] + (i == 0 ? y : x);
        value = with_values(value, side.place, first, side.tap, within);
        const Index source = (first * side.filter->stride) + within;
        const int64_t length = side.reach();
        // What the last tile reads beyond the data cancels out, but not if it is a NaN.
        if (is_real && !window_.data->access.fill && !source.bounds().within(length)) {
          value = select(less(position(source), static_cast<double>(length)), value, 0);
        }
      }
      return is_real ? value : cast(DType::I16, value);
    };
    return transformed(window_, &MinimalFilter::input, points_, element);
  }

  Expr transformed_weights() {
    Vars rest = joined(images_, filters_, channels_);
    std::erase_if(rest, [&](Var var) { return !uses(window_.weights, var.id); });
    const Stage taps =
        stage_over(window_.weights, joined({window_.sides[0].tap, window_.sides[1].tap}, rest));
    const Vars vars = joined(points_, pieces_, rest);
    const TensorType type{window_.weights->type == DType::F32 ? DType::F32 : DType::I16,
                          extents_of(vars)};
    const auto derive = [taps, type, sides = window_.sides](const TensorLookup& constants,
                                                            const Deadline& deadline) {
      return transform_weights(*sides[0].filter, *sides[1].filter,
                               evaluate(taps, constants, deadline), deadline)
          .reshaped(type.shape);
    };
    schedule_.buffers.push_back({names_.weights.name, type, Buffer::Kind::Constant, derive});
    Access access{static_cast<TensorId>(schedule_.buffers.size() - 1)};
    for (const Var var : vars) {
      access.subscripts.push_back({var, var.extent});
    }
    return load(type.dtype, std::move(access));
  }

  /// Integers are known only modulo 2^32. That is enough to divide out the odd part of the scale,
  /// and the power of two if the sums leave room for it.
  Expr unscaled(const Expr& sum) const {
    if (sum->type == DType::F32) {
      return sum;
    }
    const auto& [down, across] = window_.sides;
    const auto scale = static_cast<uint32_t>(down.filter->scale * across.filter->scale);
    const int shift = std::countr_zero(scale);
    const auto reach = [](DType type) { return std::max(-min_of(type), max_of(type)); };
    if (down.filter->growth() * across.filter->growth() * reach(window_.weights->type) >
        max_of(DType::I16)) {
      throw UserError("{} weights could overflow with this tile", name_of(window_.weights->type));
    }
    const int64_t most =
        max_of(DType::I32) / (down.tap.extent * across.tap.extent * reach(window_.data->type) *
                                  reach(window_.weights->type)
                              << shift);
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
    const auto& [down, across] = window_.sides;
    const Vars within{schedule_.new_var(down.filter->tile), schedule_.new_var(across.filter->tile)};
    const Expr sum =
        unscaled(transformed(window_, &MinimalFilter::output, within, [&](int64_t y, int64_t x) {
          return with_values(product, points_[0], y, points_[1], x);
        }));
    output.result = rewrite(
        output.result, [&](const Expr& node) { return node->op == Op::Accumulator ? sum : node; });
    const Loops over_tiles{names_.output.tile_y, names_.output.tile_x};
    const Loops within_tile{names_.output.y, names_.output.x};
    for (size_t i = 0; i < window_.sides.size(); ++i) {
      const Var place = window_.sides[i].place;
      const Index index = (Index(tiles_[i]) * within[i].extent) + within[i];
      auto loop = std::ranges::find(output.loops, place, &Loop::var);
      if (loop == output.loops.end()) {  // A window of one dimension, in data of no more.
        loop = output.loops.emplace(std::ranges::find(output.loops, tiles_[0], &Loop::var) + 1);
      }
      *loop = {over_tiles[i].name, tiles_[i]};
      output.loops.push_back({within_tile[i].name, within[i]});
      output.substitute([&](Var var) { return var == place ? index : var; });
      if (place.extent % within[i].extent != 0) {
        output.bounds.push_back({index, place.extent});
      }
    }
    return output;
  }

  Schedule& schedule_;
  const Nest nest_;
  const WinogradStages names_;
  Convolution window_;
  Vars tiles_;
  Vars points_;         ///< Within a transformed tile.
  Vars pieces_;         ///< For each side that has several.
  Indices first_taps_;  ///< Of the piece, for both sides.
  Vars images_;         ///< The other spatial loops that move the data,
  Vars filters_;        ///< and those that do not.
  Vars channels_;       ///< The other reduction loops.
};

/// Computes a window's sums by Winograd's algorithm, `tile` results along each side. The stage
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
