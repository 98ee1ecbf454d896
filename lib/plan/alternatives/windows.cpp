#include <algorithm>
#include <numeric>
#include <utility>

#include "alternatives.h"

namespace whet::alternatives {
namespace {

/// By how much the work must fall: to be worth a race, and to need none. The new tensors between
/// the passes cost something too. Both are empirical.
constexpr double least_saving = 1.4;
constexpr double sure_saving = 2.2;

/// The element that a pool reduces, if the padding leaves its result alone.
std::optional<Expr> pooled_load(const Stage& stage) {
  const Expr& read = stage.body->op == Op::Cast ? stage.body->operands[0] : stage.body;
  if (stage.reduction.size() < 2 || read->op != Op::Load || read->access.is_gather()) {
    return std::nullopt;
  }
  const auto is_neutral = [&](const Expr& fill) {
    const Expr term = cast(stage.body->type, fill);
    return term->op == Op::Literal &&
           term->literal == identity_of(stage.reducer, term->type)->literal;
  };
  const std::optional<Expr>& fill = read->access.fill;
  return !fill || is_neutral(*fill) ? std::optional(read) : std::nullopt;
}

/// One axis of a window: the element `step * place + dilation * tap + start` of a row of `extent`.
struct Slide {
  size_t subscript = 0;
  Var place;
  int64_t step = 1;
  int64_t dilation = 1;
  int64_t start = 0;
  int64_t extent = 1;
  int64_t unit = 1;  ///< How far apart the elements of the row are in the subscript.
};

/// That of the outermost tap. Its subscript may have further axes, if they need no padding.
std::optional<Slide> outer_slide(const Stage& stage, const Access& access) {
  const std::vector<Var> axes = stage.axes();
  const Var tap = axes[stage.shape.size()];
  for (const Var place : std::span(axes).first(stage.shape.size())) {
    const auto moves = [&](const Subscript& subscript) {
      return subscript.index.uses(place.id) || subscript.index.uses(tap.id);
    };
    if (std::ranges::count_if(access.subscripts, moves) != 1) {
      continue;
    }
    const auto found = std::ranges::find_if(access.subscripts, moves);
    const Index& index = found->index;
    const int64_t by_place = index.stride(place.id).value_or(0);
    const int64_t by_tap = index.stride(tap.id).value_or(0);
    const int64_t unit = std::gcd(by_place, by_tap);
    const bool is_padded = !index.bounds().within(found->extent);
    const bool is_alone = index.terms().size() == 2 && unit == 1;
    const bool overlaps = by_place > 0 && by_place < by_tap * tap.extent && by_tap > 0;
    if (overlaps && (is_alone || !is_padded)) {
      Slide slide{static_cast<size_t>(found - access.subscripts.begin()), place, by_place / unit,
                  by_tap / unit};
      slide.unit = unit;
      slide.start = is_padded ? index.constant() : 0;
      slide.extent =
          is_padded ? found->extent
                    : (slide.step * (place.extent - 1)) + (slide.dilation * (tap.extent - 1)) + 1;
      return slide;
    }
  }
  return std::nullopt;
}

/// Adds the stage, as passes over its inner taps and then over its outermost if it is a pool.
void add_in_passes(const NamedStage& named, Draft& draft, Stages& stages) {
  const Stage& stage = named.stage;
  const std::optional<Expr> read = pooled_load(stage);
  const std::optional<Slide> slide = read ? outer_slide(stage, (*read)->access) : std::nullopt;
  if (!read || !slide) {
    stages.push_back(named);
    return;
  }
  const size_t rank = stage.shape.size();
  const auto axis = static_cast<size_t>(slide->place.id);

  // The first pass has all the rows that the windows touch, and knows nothing of the outer tap.
  Stage first{
      stage.shape, {stage.reduction.begin() + 1, stage.reduction.end()}, stage.reducer, stage.body};
  first.shape[axis] = slide->extent;
  Indices values = axes_over(extents_of(first.axes()));
  const Index row = std::exchange(values[axis], 0);
  values.insert(values.begin() + static_cast<int64_t>(rank), 0);
  Access source = (*read)->access;
  for (Subscript& subscript : source.subscripts) {
    subscript.index =
        subscript.index.substitute([&](Var var) { return values[static_cast<size_t>(var.id)]; });
  }
  Index& moved = source.subscripts[slide->subscript].index;
  moved = moved + ((row - slide->start) * slide->unit);
  first.body = cast(stage.body->type, load((*read)->type, std::move(source)));
  const NamedStage rows{draft.new_tensor(), first};
  add_in_passes(rows, draft, stages);

  const Index tap = stage.axes()[rank];
  Indices at = axes_over(stage.shape);
  at[axis] = (at[axis] * slide->step) + (tap * slide->dilation) + slide->start;
  Access window = element_of(rows, at)->access;
  window.fill = identity_of(stage.reducer, stage.body->type);
  stages.push_back({named.tensor,
                    {stage.shape,
                     {stage.reduction.front()},
                     stage.reducer,
                     load(stage.body->type, std::move(window))}});
}

double points_of(const Stages& stages) {
  double points = 0;
  for (const NamedStage& named : stages) {
    points += named.stage.reduces() ? named.stage.points() : 0;
  }
  return points;
}

}  // namespace

std::vector<Offer> separate_windows(const Model& model, Draft& draft) {
  std::vector<Offer> offers;
  for (size_t place = 0; place < model.tasks.size(); ++place) {
    const Workload& workload = model.tasks[place].workload;
    if (!pooled_load(workload.stages[workload.anchor()])) {
      continue;
    }
    const Stages plain = draft.open(model.tasks[place]);
    Stages passes;
    for (const NamedStage& named : plain) {
      add_in_passes(named, draft, passes);
    }
    if (const double saving = points_of(plain) / points_of(passes); saving >= least_saving) {
      offers.push_back({.is_sure = saving >= sure_saving});
      offers.back().replace(place, draft.close(std::move(passes)));
    }
  }
  return offers;
}

}  // namespace whet::alternatives
