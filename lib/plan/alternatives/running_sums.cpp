#include "alternatives.h"
#include "whet/support/arithmetic.h"
#include "whet/workload/rewrite.h"
#include "whet/workload/running_sum.h"

namespace whet::alternatives {
namespace {

/// A block takes as many additions for each element, and fills a usual vector.
constexpr int64_t block = 8;

/// `values` with `inserted` in the place of the one at `axis`.
template <typename List>
List with_axis(List values, size_t axis, const List& inserted) {
  values.insert(values.erase(values.begin() + axis), inserted.begin(), inserted.end());
  return values;
}

/// Writes the stages of a running sum, and of those over its blocks.
class Blocks {
 public:
  Blocks(const RunningSum& sum, Draft& draft, Stages& stages)
      : axis_(sum.axis), is_reversed_(sum.is_reversed), draft_(draft), stages_(stages) {}

  /// Adds the stages. The last has the running sums of `terms`, up to a whole number of blocks.
  NamedStage add(const Stage& terms) {
    const Shape& whole = terms.shape;
    const int64_t blocks = ceil_div(whole[axis_], block);
    const Shape shape = with_axis(whole, axis_, {blocks, block});
    const Indices at = axes_over(shape);
    const Indices at_block = with_axis(at, axis_ + 1, {});
    if (blocks == 1) {
      return keep(within_blocks(terms, shape));
    }
    const NamedStage earlier = add(totals_before(terms, blocks));
    const NamedStage own = keep(within_blocks(terms, shape));
    const Expr sum = element_of(own, at) + element_of(flat(earlier), at_block);
    return keep({shape, {}, Reducer::Sum, sum});
  }

  /// The same elements, with the blocks and their places as one axis.
  NamedStage flat(NamedStage sums) const {
    Shape& shape = sums.stage.shape;
    shape[axis_ + 1] *= shape[axis_];
    shape = with_axis(shape, axis_, {});
    return sums;
  }

 private:
  NamedStage keep(Stage stage) {
    return stages_.emplace_back(NamedStage{draft_.new_tensor(), std::move(stage)});
  }

  /// The term at `place` along the axis, or 0 if there is none.
  Expr term_at(const Stage& terms, Indices at, const Index& place) const {
    if (terms.body->op != Op::Load) {
      return terms.body;
    }
    at[axis_] = place;
    Access access = terms.body->access;
    for (Subscript& subscript : access.subscripts) {
      subscript.index =
          subscript.index.substitute([&](Var var) { return at[static_cast<size_t>(var.id)]; });
    }
    access.fill = literal(terms.body->type, 0);
    return load(terms.body->type, std::move(access));
  }

  /// The terms that lie before the block are masked, and come first. So the sums of a block have
  /// their beginnings in common, and lowering computes those once.
  Stage within_blocks(const Stage& terms, const Shape& shape) const {
    const Indices at = axes_over(shape);
    const Index step = axes_over({block}, shape.size()).front();
    const Index& place = at[axis_ + 1];
    const Index distance = Index(block - 1) - step;
    const Index from_start = is_reversed_ ? Index(block - 1) - place : place;
    const Index source = (at[axis_] * block) + place + (distance * (is_reversed_ ? 1 : -1));
    const Expr term = term_at(terms, with_axis(at, axis_ + 1, {}), source);
    return {shape,
            {block},
            Reducer::Sum,
            select(less(position(from_start + step), block - 1), 0, term)};
  }

  /// For each block, the total of the one that is summed before it.
  Stage totals_before(const Stage& terms, int64_t blocks) {
    const Shape shape = with_axis(terms.shape, axis_, {blocks});
    const Indices at = axes_over(shape);
    const Index place = axes_over({block}, shape.size()).front();
    const NamedStage totals =
        keep({shape, {block}, Reducer::Sum, term_at(terms, at, (at[axis_] * block) + place)});
    const Stage own{shape, {}, Reducer::Sum, element_of(totals, at)};
    return {shape, {}, Reducer::Sum, term_at(own, at, at[axis_] + (is_reversed_ ? 1 : -1))};
  }

  size_t axis_;
  bool is_reversed_;
  Draft& draft_;
  Stages& stages_;
};

Stages in_blocks(const Stages& plain, Draft& draft) {
  Stages stages;
  for (const auto& [tensor, stage] : plain) {
    const std::optional<RunningSum> sum = as_running_sum(stage);
    if (!sum) {
      stages.push_back({tensor, stage});
      continue;
    }
    Blocks blocks(*sum, draft, stages);
    const NamedStage sums = blocks.flat(blocks.add(sum->terms));
    if (sums.stage.shape == stage.shape) {
      stages.back().tensor = tensor;
    } else {
      stages.push_back(
          {tensor, {stage.shape, {}, Reducer::Sum, element_of(sums, axes_over(stage.shape))}});
    }
  }
  return stages;
}

}  // namespace

std::vector<Offer> block_running_sums(const Model& model, Draft& draft) {
  const auto is_running_sum = [](const Stage& stage) { return as_running_sum(stage).has_value(); };
  std::vector<Offer> offers;
  for (size_t place = 0; place < model.tasks.size(); ++place) {
    const Task& task = model.tasks[place];
    if (std::ranges::any_of(task.workload.stages, is_running_sum)) {
      offers.push_back({.is_sure = true});
      offers.back().replace(place, draft.close(in_blocks(draft.open(task), draft)));
    }
  }
  return offers;
}

}  // namespace whet::alternatives
