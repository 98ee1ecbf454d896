#include "frame.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "whet/support/arithmetic.h"
#include "whet/support/error.h"

namespace whet::lowering {
namespace {

/// Whether the active lanes are all inside 0 <= index < extent, or all outside, whatever the base.
/// They are if no multiple of what divides both the base and the extent comes between them.
bool share_their_fate(const Spread& lanes, int64_t extent) {
  int64_t grain = extent;
  for (const Index::Term& term : lanes.base.terms()) {
    grain = std::gcd(grain, term.coefficient);
  }
  const Interval deltas = lanes.delta_range();
  return grain > 0 && floor_div(deltas.min, grain) == floor_div(deltas.max, grain);
}

/// How many times `fact` is in `index`, going by its innermost variable. Negative if it is taken
/// away.
int64_t multiple_in(const Index& index, const Index& fact) {
  const auto last = std::find_if(
      fact.terms().rbegin(), fact.terms().rend(),
      [](const Index::Term& term) { return term.atom.kind == Index::Atom::Kind::Variable; });
  if (last == fact.terms().rend()) {
    return 0;
  }
  return index.stride(last->atom.var.id).value_or(0) / last->coefficient;
}

}  // namespace

Frame::Frame(ir::Builder& builder, const Schedule& schedule, DType index_type)
    : builder_(builder),
      index_type_(index_type),
      bindings_(schedule.variables),
      sizes_(schedule.size_count) {}

Var Frame::new_counter(int64_t extent, ir::Value value) {
  counters_.push_back(builder_.convert(Op::Cast, index_type_, value));
  return {static_cast<VarId>(bindings_.size() + counters_.size() - 1), extent};
}

Var Frame::new_counter(int64_t extent, const Index& index) {
  return new_counter(extent, value_of(index));
}

void Frame::bind(Var loop, Index value) {
  bindings_[static_cast<size_t>(loop.id)] = std::move(value);
}

void Frame::unbind(Var loop) {
  bindings_[static_cast<size_t>(loop.id)].reset();
}

Index Frame::resolve(const Index& index) const {
  return index.substitute([&](Var var) {
    const auto place = static_cast<size_t>(var.id);
    return place < bindings_.size() ? bindings_[place] : std::nullopt;
  });
}

void Frame::with_sizes(const std::function<void()>& body) {
  const std::vector<ir::Value> outer = sizes_;
  for (size_t i = 0; i < sizes_.size(); ++i) {
    const ir::Address address{.argument = builder_.signature().inputs - 1,
                              .bytes = static_cast<int64_t>(i * sizeof(int64_t)),
                              .index = number(0)};
    sizes_[i] = builder_.convert(Op::Cast, index_type_, builder_.load({DType::I64}, address));
  }
  body();
  sizes_ = outer;
}

void Frame::assuming(const Indices& facts, const std::function<void()>& body) {
  const size_t before = facts_.size();
  std::ranges::transform(facts, std::back_inserter(facts_),
                         [&](const Index& fact) { return resolve(fact); });
  body();
  facts_.resize(before);
}

void Frame::in_both_cases(const Bound& bound, const std::function<void()>& body) {
  const ir::Value holds = mask_of(restricted(Lanes::scalar(), bound));
  for (const bool is_case : {true, false}) {
    cases_.emplace_back(Bound{resolve(bound.index), bound.extent}, is_case);
    builder_.when(is_case ? holds : builder_.logical_not(holds), body);
    cases_.pop_back();
  }
}

Interval Frame::range_of(const Index& index) const {
  Interval range = tight_bounds(index);
  for (const Index& fact : facts_) {
    for (const int64_t multiple : std::set<int64_t>{-1, 1, multiple_in(index, fact)}) {
      const Interval rest = tight_bounds(index - (fact * multiple));
      range = {multiple > 0 ? std::max(range.min, rest.min) : range.min,
               multiple < 0 ? std::min(range.max, rest.max) : range.max};
    }
  }
  return range;
}

ir::Value Frame::all_hold(const Indices& facts) const {
  ir::Value holds = builder_.boolean(true);
  for (const Index& fact : facts) {
    if (range_of(fact).min < 0) {
      holds = builder_.compute(
          Op::And, {holds, builder_.compute(Op::LessEqual, {number(0), value_of(fact)})});
    }
  }
  return holds;
}

ir::Value Frame::value_of(const Index& index, const Lanes& lanes) const {
  // Counters are summed from the outermost in, so that each partial sum leaves the loops inside it.
  std::vector<Index::Term> terms = index.terms();
  if (!sizes_.empty()) {
    std::ranges::stable_sort(terms, {}, [&](const Index::Term& term) {
      return builder_.depth_of(value_of(term.atom, lanes));
    });
  }
  ir::Value scalars = number(0);
  std::optional<ir::Value> vectors;
  for (const auto& [atom, coefficient] : terms) {
    const ir::Value term = builder_.compute_with(Op::Mul, value_of(atom, lanes), coefficient);
    if (builder_.type_of(term).lanes == 1) {
      scalars = builder_.compute(Op::Add, {scalars, term});
    } else {
      vectors = vectors ? builder_.compute(Op::Add, {*vectors, term}) : term;
    }
  }
  if (!vectors) {
    return builder_.compute_with(Op::Add, scalars, index.constant());
  }
  return builder_.compute(Op::Add, {builder_.convert(Op::Cast, DType::I32, scalars),
                                    builder_.compute_with(Op::Add, *vectors, index.constant())});
}

ir::Value Frame::value_of(const Index::Atom& atom, const Lanes& lanes) const {
  if (atom.dividend) {
    return value_of_division(atom, lanes);
  }
  if (atom.factors) {
    return value_of_product(atom, lanes);
  }
  if (atom.size) {
    return sizes_[atom.size->number];
  }
  if (std::ranges::count(lanes.vars, atom.var) == 0) {
    const auto place = static_cast<size_t>(atom.var.id);
    ensure(place >= bindings_.size(), "an index uses a loop that is not open");
    return counters_[place - bindings_.size()];
  }
  std::vector<Word> coordinates(lanes.count());
  for (int lane = 0; lane < lanes.count(); ++lane) {
    coordinates[lane] = lanes.coordinate(lane, atom.var);
  }
  return builder_.constant(DType::I32, std::move(coordinates));
}

ir::Value Frame::value_of_product(const Index::Atom& atom, const Lanes& lanes) const {
  ir::Value product = number(1);
  for (const Index::Atom& factor : *atom.factors) {
    const ir::Value value = value_of(factor, lanes);
    const bool has_lanes = builder_.type_of(value).lanes > 1 || builder_.type_of(product).lanes > 1;
    const DType type = has_lanes ? DType::I32 : index_type_;
    product = builder_.compute(Op::Mul, {builder_.convert(Op::Cast, type, product),
                                         builder_.convert(Op::Cast, type, value)});
  }
  return product;
}

ir::Value Frame::value_of_division(const Index::Atom& atom, const Lanes& lanes) const {
  // An Index rounds down and the IR truncates, so the dividend is lifted until it is not negative.
  const int64_t divisor = atom.divisor;
  const int64_t lift = std::max<int64_t>(-floor_div(atom.dividend->bounds().min, divisor), 0);
  const ir::Value dividend = value_of(*atom.dividend + (lift * divisor), lanes);
  const int shift = std::countr_zero(static_cast<uint64_t>(divisor));
  const bool is_power_of_two = divisor == int64_t{1} << shift;
  if (atom.kind == Index::Atom::Kind::Remainder) {
    return is_power_of_two ? builder_.compute_with(Op::And, dividend, divisor - 1)
                           : builder_.compute_with(Op::Rem, dividend, divisor);
  }
  const ir::Value quotient = is_power_of_two
                                 ? builder_.compute_with(Op::ShiftRight, dividend, shift)
                                 : builder_.compute_with(Op::Div, dividend, divisor);
  return builder_.compute_with(Op::Sub, quotient, lift);
}

ir::Value Frame::is_within(const Index& index, int64_t extent, const Lanes& lanes) const {
  const ir::Value value = value_of(index, lanes);
  const DType type = builder_.type_of(value).element;
  const ir::Value always = builder_.boolean(true);
  // An index that overshoots a huge tensor may wrap, and is then negative.
  const ir::Value above = index.bounds().within(max_of(type))
                              ? always
                              : builder_.compute(Op::LessEqual, {builder_.scalar(type, 0), value});
  const ir::Value below =
      index.bounds().max < extent ? always : builder_.compute_with(Op::Less, value, extent);
  return builder_.compute(Op::And, {above, below});
}

/// The lanes in which a resolved slack is not negative.
Lanes Frame::where_holds(Lanes lanes, const Index& slack) const {
  if (lanes.is_empty() || slack.bounds().min >= 0) {
    return lanes;
  }
  Index tested = slack;
  if (std::optional<Spread> each = spread(slack, lanes)) {
    const Interval base = range_of(each->base);
    for (int lane = 0; lane < lanes.count(); ++lane) {
      lanes.active[lane] = lanes.active[lane] && base.max + each->deltas[lane] >= 0;
    }
    each->active = lanes.active;
    if (lanes.is_empty() || base.min + each->delta_range().min >= 0) {
      return lanes;
    }
    if (share_their_fate(*each, 0)) {
      tested = each->base + each->delta_range().min;
    }
  }
  const ir::Value value = value_of(tested, lanes);
  const ir::Value holds =
      builder_.compute(Op::LessEqual, {builder_.scalar(builder_.type_of(value).element, 0), value});
  if (lanes.guard != holds) {
    lanes.guard = lanes.guard ? builder_.compute(Op::And, {*lanes.guard, holds}) : holds;
  }
  return lanes;
}

Lanes Frame::restricted(Lanes lanes, const Bound& bound) const {
  const Index index = resolve(bound.index);
  for (const auto& [known, holds] : cases_) {
    if (known == Bound{index, bound.extent, bound.size}) {
      lanes.active = holds ? lanes.active : std::vector(lanes.active.size(), false);
      return lanes;
    }
  }
  if (!sizes_.empty()) {
    return where_holds(where_holds(std::move(lanes), index), resolve(bound.slack()));
  }
  if (index.bounds().within(bound.extent) || lanes.is_empty()) {
    return lanes;
  }
  Index tested = index;
  if (std::optional<Spread> each = spread(index, lanes)) {
    // Lanes that are always outside drop out now, and the rest may then need no test.
    const Interval base = each->base.bounds();
    for (int lane = 0; lane < lanes.count(); ++lane) {
      const int64_t delta = each->deltas[lane];
      lanes.active[lane] =
          lanes.active[lane] && base.max + delta >= 0 && base.min + delta < bound.extent;
    }
    each->active = lanes.active;
    if (lanes.is_empty() || each->bounds().within(bound.extent)) {
      return lanes;
    }
    if (share_their_fate(*each, bound.extent)) {
      tested = each->base + each->delta_range().min;  // One scalar test serves them all.
    }
  }
  const ir::Value holds = is_within(tested, bound.extent, lanes);
  lanes.guard = lanes.guard ? builder_.compute(Op::And, {*lanes.guard, holds}) : holds;
  return lanes;
}

Lanes Frame::restricted(Lanes lanes, std::span<const Bound> bounds) const {
  for (const Bound& bound : bounds) {
    lanes = restricted(std::move(lanes), bound);
  }
  return lanes;
}

Lanes Frame::inside(Lanes lanes, const Access& access) const {
  for (const Subscript& subscript : access.subscripts) {
    lanes = restricted(std::move(lanes), Bound::of(subscript));
  }
  return lanes;
}

ir::Value Frame::mask_of(const Lanes& lanes) const {
  const ir::Value known =
      builder_.constant(DType::Bool, {lanes.active.begin(), lanes.active.end()});
  return lanes.guard && !lanes.is_empty() ? builder_.compute(Op::And, {known, *lanes.guard})
                                          : known;
}

}  // namespace whet::lowering
