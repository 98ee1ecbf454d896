#include "whet/workload/size.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "whet/support/arithmetic.h"
#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {
namespace {

/// Leaves room to add many such products.
constexpr double largest_product = 0x1p56;

double magnitude_of(const Size& size) {
  const auto [least, most] = size.index().bounds();
  return std::max(std::abs(static_cast<double>(least)), std::abs(static_cast<double>(most)));
}

/// A factor that cancels the divisors of quotients, nested ones too, as far as it can be that
/// small.
int64_t common_divisor_of(const Index& index) {
  constexpr int64_t largest = 64;  // Which largest_product leaves room for.
  int64_t common = 1;
  for (const auto& [atom, coefficient] : index.terms()) {
    if (atom.kind == Index::Atom::Kind::Quotient && atom.divisor <= largest) {
      const int64_t wider = std::lcm(common, atom.divisor * common_divisor_of(*atom.dividend));
      common = wider <= largest ? wider : common;
    }
  }
  return common;
}

/// Sees that `n - n/2` is not negative, since twice that has no quotient left in it.
Interval bounds_of(const Index& index) {
  const int64_t scale = common_divisor_of(index);
  const Interval scaled = tight_bounds(index * scale);
  return {-floor_div(-scaled.min, scale), floor_div(scaled.max, scale)};
}

/// A whole multiple of a product of atoms.
struct Monomial {
  std::vector<Index::Atom> factors;
  int64_t coefficient = 0;
};

/// The one with the most factors, and among those the last. Multiplying keeps that order.
Monomial leading_term_of(const Index& index) {
  Monomial leading{{}, index.constant()};
  for (const auto& [atom, coefficient] : index.terms()) {
    std::vector<Index::Atom> factors = factors_of(atom);
    if (std::pair(factors.size(), factors) > std::pair(leading.factors.size(), leading.factors)) {
      leading = {std::move(factors), coefficient};
    }
  }
  return leading;
}

/// A view's dimensions, joined into runs that each start at one that varies.
struct Run {
  Size count = 1;
  int64_t room = 1;

  bool operator==(const Run&) const = default;
};

std::vector<Run> runs_of(const Sizes& sizes) {
  std::vector<Run> runs(1);
  for (const Size& size : sizes) {
    if (!size.is_fixed()) {
      runs.emplace_back();
    }
    runs.back() = {runs.back().count * size, runs.back().room * size.most()};
  }
  return runs;
}

Shape numbers_of(const Sizes& sizes, const std::function<int64_t(const Size&)>& number) {
  Shape shape(sizes.size());
  std::ranges::transform(sizes, shape.begin(), number);
  return shape;
}

}  // namespace

Size::Size(Index index) : index_(std::move(index)) {
  ensure(!index_.has_variables(), "a size depends on a loop");
}

int64_t Size::fixed() const {
  if (!is_fixed()) {
    throw UserError(
        "it needs a fixed number where it has {}, which is known only at run time\n"
        "  give that size one value with --dim or --shape",
        to_string(*this));
  }
  return index_.constant();
}

bool Size::uses(const SizeVariable& variable) const {
  return std::ranges::any_of(index_.terms(), [&](const Index::Term& term) {
    return term.atom.contains(
        [&](const Index::Atom& atom) { return atom.size && atom.size->number == variable.number; });
  });
}

int64_t Size::at(std::span<const int64_t> values) const {
  return index_.with_sizes([&](const SizeVariable& size) { return Index(values[size.number]); })
      .constant();
}

Size operator+(const Size& left, const Size& right) {
  return Size(left.index_ + right.index_);
}

Size operator-(const Size& left, const Size& right) {
  return Size(left.index_ - right.index_);
}

Size operator*(const Size& left, const Size& right) {
  if (magnitude_of(left) * magnitude_of(right) > largest_product) {
    throw UserError("the product of {} and {} is too large", to_string(left), to_string(right));
  }
  return Size(left.index_ * right.index_);
}

Size operator/(const Size& size, int64_t divisor) {
  return Size(size.index_ / divisor);
}

Size operator%(const Size& size, int64_t divisor) {
  return Size(size.index_ % divisor);
}

Size ceil_div(const Size& size, int64_t divisor) {
  return ((size - 1) / divisor) + 1;
}

// The long division of polynomials.
std::optional<Size> exact_quotient(const Size& dividend, const Size& divisor) {
  const Monomial unit = leading_term_of(divisor.index());
  if (unit.coefficient == 0) {
    return std::nullopt;
  }
  Size quotient;
  for (Size rest = dividend; rest != 0; rest = dividend - (quotient * divisor)) {
    const Monomial next = leading_term_of(rest.index());
    if (next.coefficient % unit.coefficient != 0 ||
        !std::ranges::includes(next.factors, unit.factors)) {
      return std::nullopt;
    }
    std::vector<Index::Atom> factors;
    std::ranges::set_difference(next.factors, unit.factors, std::back_inserter(factors));
    Index term = next.coefficient / unit.coefficient;
    for (const Index::Atom& factor : factors) {
      term = term * Index(Index::Term{factor});
    }
    quotient = quotient + Size(term);
  }
  return quotient;
}

std::optional<bool> is_at_most(const Size& left, const Size& right) {
  if (left.is_fixed() && right.is_fixed()) {
    return left.fixed() <= right.fixed();  // Their difference may overflow.
  }
  const Interval margin = bounds_of((right - left).index());
  if (margin.min < 0 && margin.max >= 0) {
    return std::nullopt;
  }
  return margin.min >= 0;
}

Size smaller_of(const Size& left, const Size& right) {
  if (is_at_most(left, right) == true) {
    return left;
  }
  if (is_at_most(right, left) == true) {
    return right;
  }
  throw UserError(
      "it depends on which of {} and {} is larger, and that changes within the range\n"
      "  narrow the range with --dim",
      to_string(left), to_string(right));
}

Size larger_of(const Size& left, const Size& right) {
  return smaller_of(left, right) == left ? right : left;
}

std::string to_string(const Size& size) {
  return to_string(size.index(), {});
}

bool Sizes::are_fixed() const {
  return std::ranges::all_of(*this, &Size::is_fixed);
}

Shape Sizes::fixed() const {
  return numbers_of(*this, &Size::fixed);
}

Shape Sizes::most() const {
  return numbers_of(*this, &Size::most);
}

Shape Sizes::at(std::span<const int64_t> values) const {
  return numbers_of(*this, [&](const Size& size) { return size.at(values); });
}

Size Sizes::count() const {
  const int64_t largest = element_count(most());
  if (are_fixed() || largest == 0) {
    return largest;
  }
  Size product = 1;
  for (const Size& size : *this) {
    product = product * size;
  }
  return product;
}

std::string to_string(const Sizes& sizes) {
  if (sizes.are_fixed()) {
    return to_string(sizes.fixed());
  }
  std::vector<std::string> texts;
  for (const Size& size : sizes) {
    texts.push_back(size.is_fixed() ? to_string(size) : "(" + to_string(size) + ")");
  }
  return join(texts, "x");
}

bool lie_alike(const Sizes& one, const Sizes& other) {
  return (one.are_fixed() && other.are_fixed()) || runs_of(one) == runs_of(other);
}

}  // namespace whet
