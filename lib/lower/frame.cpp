#include "frame.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "whet/support/arithmetic.h"
#include "whet/support/error.h"

namespace whet {
namespace {

Index in_lane(const Index& index, const Lanes& lanes, int lane) {
  return index.substitute([&](Var var) -> std::optional<Index> {
    return std::ranges::count(lanes.vars, var) > 0 ? std::optional(lanes.coordinate(lane, var))
                                                   : std::nullopt;
  });
}

Index without_constant(const Index& index) {
  return index - index.constant();
}

}  // namespace

Lanes::Lanes(std::vector<Var> variables) : vars(std::move(variables)) {
  size_t product = 1;
  for (const Var var : vars) {
    product *= var.extent;
  }
  active.assign(product, true);
}

bool Lanes::is_empty() const {
  return std::ranges::count(active, true) == 0;
}

int64_t Lanes::coordinate(int lane, Var var) const {
  int64_t rest = lane;
  for (auto inner = vars.rbegin(); *inner != var; ++inner) {
    rest /= inner->extent;
  }
  return rest % var.extent;
}

Interval Spread::delta_range() const {
  Interval range{std::numeric_limits<int64_t>::max(), std::numeric_limits<int64_t>::min()};
  for (size_t lane = 0; lane < deltas.size(); ++lane) {
    if (active[lane]) {
      range = {std::min(range.min, deltas[lane]), std::max(range.max, deltas[lane])};
    }
  }
  return range;
}

Interval Spread::bounds() const {
  const Interval lanes = delta_range();
  return {base.bounds().min + lanes.min, base.bounds().max + lanes.max};
}

std::optional<Spread> spread(const Index& index, const Lanes& lanes) {
  const auto is_linear = [&](Var var) { return index.stride(var.id).has_value(); };
  if (std::ranges::all_of(lanes.vars, is_linear)) {
    Spread result{without_constant(in_lane(index, lanes, 0)), {index.constant()}, lanes.active};
    for (auto var = lanes.vars.rbegin(); var != lanes.vars.rend(); ++var) {
      const int64_t stride = *index.stride(var->id);
      const size_t inner = result.deltas.size();
      for (size_t lane = inner; lane < inner * var->extent; ++lane) {
        result.deltas.push_back(result.deltas[lane - inner] + stride);
      }
    }
    return result;
  }
  std::optional<Index> base;
  std::vector<int64_t> deltas(lanes.count());
  for (int lane = 0; lane < lanes.count(); ++lane) {
    if (lanes.active[lane]) {
      const Index own = in_lane(index, lanes, lane);
      if (base && *base != without_constant(own)) {
        return std::nullopt;
      }
      base = without_constant(own);
      deltas[lane] = own.constant();
    }
  }
  return Spread{base.value_or(0), deltas, lanes.active};
}

Frame::Frame(ir::Builder& builder, const Schedule& schedule, DType index_type)
    : builder_(builder), index_type_(index_type), bindings_(schedule.variables) {}

Var Frame::new_counter(int64_t extent, ir::Value value) {
  counters_.push_back(builder_.convert(Op::Cast, index_type_, value));
  return {static_cast<VarId>(bindings_.size() + counters_.size() - 1), extent};
}

Var Frame::new_counter(int64_t extent, const Index& index) {
  return new_counter(extent, value_of(index, Lanes({})));
}

void Frame::bind(Var loop, std::optional<Index> value) {
  bindings_[static_cast<size_t>(loop.id)] = std::move(value);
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
    const ir::Value term = with_number(Op::Mul, value_of(atom, lanes), coefficient);
    if (builder_.type_of(term).lanes == 1) {
      scalars = builder_.compute(Op::Add, {scalars, term});
    } else {
      vectors = vectors ? builder_.compute(Op::Add, {*vectors, term}) : term;
    }
  }
  if (!vectors) {
    return with_number(Op::Add, scalars, index.constant());
  }
  return builder_.compute(Op::Add, {builder_.convert(Op::Cast, DType::I32, scalars),
                                    with_number(Op::Add, *vectors, index.constant())});
}

ir::Value Frame::value_of(const Index::Atom& atom, const Lanes& lanes) const {
  if (atom.dividend) {
    // Division truncates, so the dividend is lifted until it cannot be negative.
    const int64_t lift =
        std::max<int64_t>(-floor_div(atom.dividend->bounds().min, atom.divisor), 0);
    const ir::Value dividend = value_of(*atom.dividend + (lift * atom.divisor), lanes);
    const auto divisor = static_cast<uint64_t>(atom.divisor);
    if (atom.kind == Index::Atom::Kind::Remainder) {
      return std::has_single_bit(divisor) ? with_number(Op::And, dividend, atom.divisor - 1)
                                          : with_number(Op::Rem, dividend, atom.divisor);
    }
    const ir::Value quotient =
        std::has_single_bit(divisor)
            ? with_number(Op::ShiftRight, dividend, std::countr_zero(divisor))
            : with_number(Op::Div, dividend, atom.divisor);
    return with_number(Op::Sub, quotient, lift);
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

ir::Value Frame::with_number(Op op, ir::Value value, int64_t number) const {
  const DType type = builder_.type_of(value).element;
  return builder_.compute(
      op, {value, builder_.convert(Op::Cast, type, builder_.scalar(DType::I64, number))});
}

ir::Value Frame::is_within(const Index& index, int64_t extent, const Lanes& lanes) const {
  const ir::Value value = value_of(index, lanes);
  const DType type = builder_.type_of(value).element;
  const ir::Value always = builder_.scalar(DType::Bool, 1);
  // An index that overshoots a huge tensor may wrap, and is then negative.
  const ir::Value above = index.bounds().within(max_of(type))
                              ? always
                              : builder_.compute(Op::LessEqual, {builder_.scalar(type, 0), value});
  const ir::Value below =
      index.bounds().max < extent ? always : with_number(Op::Less, value, extent);
  return builder_.compute(Op::And, {above, below});
}

Lanes Frame::restricted(Lanes lanes, const Bound& bound) const {
  const Index index = resolve(bound.index);
  if (index.bounds().within(bound.extent) || lanes.is_empty()) {
    return lanes;
  }
  Index tested = index;
  if (std::optional<Spread> each = spread(index, lanes)) {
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
    // Lanes between two multiples of what divides both the base and the extent share their fate.
    int64_t grain = bound.extent;
    for (const Index::Term& term : each->base.terms()) {
      grain = std::gcd(grain, term.coefficient);
    }
    const Interval deltas = each->delta_range();
    if (grain > 0 && floor_div(deltas.min, grain) == floor_div(deltas.max, grain)) {
      tested = each->base + deltas.min;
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

ir::Value Frame::mask_of(const Lanes& lanes) const {
  const ir::Value known =
      builder_.constant(DType::Bool, {lanes.active.begin(), lanes.active.end()});
  return lanes.guard && !lanes.is_empty() ? builder_.compute(Op::And, {known, *lanes.guard})
                                          : known;
}

}  // namespace whet
