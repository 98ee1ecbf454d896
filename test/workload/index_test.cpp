#include "whet/workload/index.h"

#include <array>

#include "testing.h"
#include "whet/support/arithmetic.h"
#include "whet/support/random.h"

namespace whet {
namespace {

/// `point` is indexed by variable id.
int64_t value_at(const Index& index, std::span<const int64_t> point) {
  int64_t sum = index.constant();
  for (const auto& [atom, coefficient] : index.terms()) {
    if (atom.dividend) {
      const auto divide = atom.kind == Index::Atom::Kind::Quotient ? floor_div : floor_mod;
      sum += coefficient * divide(value_at(*atom.dividend, point), atom.divisor);
    } else {
      sum += coefficient * point[static_cast<size_t>(atom.var.id)];
    }
  }
  return sum;
}

constexpr std::array vars{Var{VarId{0}, 5}, Var{VarId{1}, 4}, Var{VarId{2}, 7}};

/// An index, and the same arithmetic done plainly.
struct Formula {
  Index index;
  std::function<int64_t(std::span<const int64_t>)> value;
};

Formula random_formula(Random& random, int depth) {
  if (depth == 0) {
    const int64_t which = random.below(3);
    const int64_t offset = random.between(-3, 3);
    return {Index(vars[which]) + offset, [=](auto point) { return point[which] + offset; }};
  }
  const Formula a = random_formula(random, depth - 1);
  const Formula b = random_formula(random, depth - 1);
  const int64_t n = random.between(1, 8);
  switch (random.below(5)) {
    case 0: return {a.index / n, [=](auto point) { return floor_div(a.value(point), n); }};
    case 1: return {a.index % n, [=](auto point) { return ((a.value(point) % n) + n) % n; }};
    case 2: return {a.index - b.index, [=](auto point) { return a.value(point) - b.value(point); }};
    default:
      return {(a.index * n) + b.index,
              [=](auto point) { return (a.value(point) * n) + b.value(point); }};
  }
}

TEST_CASE("Simplifying an index keeps its values, and its bounds hold them") {
  Random random(1);
  for (int i = 0; i < 300; ++i) {
    const Formula formula = random_formula(random, 1 + (i % 4));
    const Interval bounds = formula.index.bounds();
    std::array<int64_t, 3> point{};
    bool agrees = true;
    do {
      const int64_t value = formula.value(point);
      agrees = agrees && value_at(formula.index, point) == value && value >= bounds.min &&
               value <= bounds.max;
    } while (next_point(point, {5, 4, 7}));
    CAPTURE(i);
    CHECK(agrees);
  }
}

TEST_CASE("An offset that is taken apart and put together is affine again") {
  const Var fused{VarId{0}, 60};
  CHECK(flatten(unflatten(fused, {3, 1, 4, 5}), {3, 1, 4, 5}) == Index(fused));
  const Indices axes(vars.begin(), vars.end());
  CHECK(unflatten(flatten(axes, {5, 4, 7}), {5, 4, 7}) == axes);
}

}  // namespace
}  // namespace whet
