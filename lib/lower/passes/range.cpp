#include "passes/range.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <unordered_map>

namespace whet::lowering {
namespace {

/// In double, whose rounding is harmless this far from the limits of i32, and which cannot wrap.
struct Range {
  double min = 0;
  double max = 0;
};

Range whole(DType type) {
  return {lowest_number(type), highest_number(type)};
}

Range product(Range a, Range b) {
  const auto [least, most] =
      std::minmax({a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max});
  return {least, most};
}

Range hull(Range a, Range b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}

class Analysis {
 public:
  Analysis(const Nest& nest, const Constants& constants) : nest_(nest), constants_(constants) {}

  Range of(const Expr& expr) {
    auto found = known_.find(expr.identity());
    if (found == known_.end()) {
      const Range all = whole(expr->type);
      const Range range = unwrapped(expr);
      const bool wraps = !(range.min >= all.min && range.max <= all.max);
      found = known_.emplace(expr.identity(), wraps ? all : range).first;
    }
    return found->second;
  }

 private:
  /// As if the expression's own type had no limits.
  Range unwrapped(const Expr& expr) {
    const auto operand = [&](size_t place) { return of(expr->operands[place]); };
    switch (expr->op) {
      case Op::Literal:
        return {static_cast<double>(expr->literal), static_cast<double>(expr->literal)};
      case Op::Load: return of_load(expr);
      case Op::Accumulator: return of_accumulator();
      case Op::Cast: return expr->operands[0]->type == DType::F32 ? whole(expr->type) : operand(0);
      case Op::Neg: return {-operand(0).max, -operand(0).min};
      case Op::Add: return {operand(0).min + operand(1).min, operand(0).max + operand(1).max};
      case Op::Sub: return {operand(0).min - operand(1).max, operand(0).max - operand(1).min};
      case Op::Mul: return product(operand(0), operand(1));
      case Op::Min:
        return {std::min(operand(0).min, operand(1).min), std::min(operand(0).max, operand(1).max)};
      case Op::Max:
        return {std::max(operand(0).min, operand(1).min), std::max(operand(0).max, operand(1).max)};
      case Op::Select: return hull(operand(1), operand(2));
      case Op::ShiftLeft:
      case Op::ShiftRight: return of_shift(expr);
      case Op::Rescale: return scaled(operand(0), operand(2).max);
      default: return whole(expr->type);
    }
  }

  Range of_shift(const Expr& shift) {
    const Range count = of(shift->operands[1]);
    if (count.min < 0 || count.max >= CHAR_BIT * size_of(shift->type)) {
      return whole(shift->type);  // The count wraps.
    }
    return scaled(of(shift->operands[0]), shift->op == Op::ShiftLeft ? count.max : -count.min);
  }

  /// After multiplying by anything from 0 to 2^exponent, and rounding.
  static Range scaled(Range range, double exponent) {
    const Range exact = product(range, {0, std::exp2(exponent)});
    return {std::floor(exact.min) - 1, std::ceil(exact.max) + 1};
  }

  Range of_load(const Expr& read) {
    const Access& access = read->access;
    for (const Nest& cache : constants_.schedule().nests) {
      // A copy in a wider type has no other values than its source.
      if (cache.store.tensor == access.tensor && cache.is_cache && !cache.reduction &&
          !access.fill) {
        return of(cache.result);
      }
    }
    if (size_of(read->type) == 1 ||
        constants_.schedule()[access.tensor].kind != Buffer::Kind::Constant) {
      return whole(read->type);
    }
    const Tensor& values = constants_[access.tensor];
    const Range empty{whole(read->type).max, whole(read->type).min};
    Range range = access.fill ? of(*access.fill) : empty;
    for (int64_t i = 0, size = values.size(); i < size; ++i) {
      range = hull(range, {values.number(i), values.number(i)});
    }
    return range;
  }

  Range of_accumulator() {
    const Reduction& reduction = *nest_.reduction;
    if (reduction.reducer != Reducer::Sum) {
      return whole(reduction.initial->type);
    }
    double terms = 1;
    for (const Loop& loop : nest_.loops) {
      terms *= loop.is_spatial() ? 1 : static_cast<double>(loop.var.extent);
    }
    const Dot* dot = nest_.dot();
    if (dot == nullptr) {
      return product(of(std::get<Expr>(reduction.term)), {0, terms});
    }
    const Range term = product(of(dot->operands[0]), of(dot->operands[1]));
    // A shifted operand came from the other 8-bit type, so twice the product covers the true one.
    return product(term, dot->shift != 0 ? Range{-2 * terms, 2 * terms} : Range{0, terms});
  }

  const Nest& nest_;
  const Constants& constants_;
  std::unordered_map<const Node*, Range> known_;
};

}  // namespace

Interval range_of(const Expr& expr, const Nest& nest, const Constants& constants) {
  const Range range = Analysis(nest, constants).of(expr);
  return {static_cast<int64_t>(range.min), static_cast<int64_t>(range.max)};
}

}  // namespace whet::lowering
