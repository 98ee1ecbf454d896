#include "frame.h"

#include <algorithm>
#include <bit>
#include <numeric>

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

}  // namespace

Frame::Frame(ir::Builder& builder, const Schedule& schedule, DType index_type)
    : builder_(builder), index_type_(index_type), bindings_(schedule.variables) {}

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

ir::Value Frame::value_of(const Index& index, const Lanes& lanes) const {
  // Counters are summed from the outermost in, so that each partial sum leaves the loops inside it.
  ir::Value scalars = number(0);
  std::optional<ir::Value> vectors;
  for (const auto& [atom, coefficient] : index.terms()) {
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

Lanes Frame::restricted(Lanes lanes, const Bound& bound) const {
  const Index index = resolve(bound.index);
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
    lanes = restricted(std::move(lanes), Bound{subscript.index, subscript.extent});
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
