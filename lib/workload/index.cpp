#include "whet/workload/index.h"

#include <algorithm>
#include <numeric>

#include "whet/support/arithmetic.h"
#include "whet/support/error.h"

namespace whet {
namespace {

using Atom = Index::Atom;
using Kind = Index::Atom::Kind;
using Term = Index::Term;

Interval bounds_of(const Atom& atom);

Interval bounds_of_product(const std::vector<Atom>& factors) {
  Interval product{1, 1};
  for (const Atom& factor : factors) {
    const auto [low, high] = bounds_of(factor);
    const auto [least, most] =
        std::minmax({product.min * low, product.min * high, product.max * low, product.max * high});
    product = {least, most};
  }
  return product;
}

Interval bounds_of(const Atom& atom) {
  switch (atom.kind) {
    case Kind::Size: return atom.size->range;
    case Kind::Variable: return {0, atom.var.extent - 1};
    case Kind::Remainder: return {0, atom.divisor - 1};
    case Kind::Product: return bounds_of_product(*atom.factors);
    case Kind::Quotient: break;
  }
  const Interval dividend = atom.dividend->bounds();
  return {floor_div(dividend.min, atom.divisor), floor_div(dividend.max, atom.divisor)};
}

/// An index as `whole * unit + rest`.
struct Division {
  Index whole;
  Index rest;
};

/// Takes out the terms that are multiples of `unit`.
Division separate(const Index& index, int64_t unit) {
  Division parts{floor_div(index.constant(), unit), floor_mod(index.constant(), unit)};
  for (const Term& term : index.terms()) {
    if (term.coefficient % unit == 0) {
      parts.whole = parts.whole + Index(Term{term.atom, term.coefficient / unit});
    } else {
      parts.rest = parts.rest + Index(term);
    }
  }
  return parts;
}

/// The quotient and the remainder. Both come from here so that their atoms have equal dividends,
/// which is what lets them be put together again.
Division divide(const Index& index, int64_t divisor) {
  ensure(divisor > 0, "an index is divided by a number that is not positive");
  const auto [whole, rest] = separate(index, divisor);
  const Interval range = rest.bounds();
  if (const int64_t carry = floor_div(range.min, divisor); carry == floor_div(range.max, divisor)) {
    return {whole + carry, rest - (carry * divisor)};
  }
  // Terms too small to carry stay out of the division: (16*a + b) / 32 is a / 2 if b < 16.
  for (const Term& term : rest.terms()) {
    const int64_t unit = std::gcd(term.coefficient, divisor);
    const auto [large, small] = separate(rest, unit);
    if (unit > 1 && small.bounds().within(unit)) {
      const Division inner = divide(large, divisor / unit);
      return {whole + inner.whole, (inner.rest * unit) + small};
    }
  }
  const auto dividend = std::make_shared<const Index>(rest);
  return {whole + Index(Term{{Kind::Quotient, {}, dividend, divisor}}),
          Index(Term{{Kind::Remainder, {}, dividend, divisor}})};
}

std::string to_string(const Atom& atom, const VarNamer& name) {
  if (atom.kind == Kind::Variable) {
    return name(atom.var.id);
  }
  if (atom.kind == Kind::Size) {
    return atom.size->name;
  }
  if (atom.kind == Kind::Product) {
    std::string text;
    for (const Atom& factor : *atom.factors) {
      text += (text.empty() ? "" : "*") + to_string(factor, name);
    }
    return text;
  }
  return fmt::format("{}({}, {})", atom.kind == Kind::Quotient ? "div" : "mod",
                     to_string(*atom.dividend, name), atom.divisor);
}

Atom product_of(const Atom& left, const Atom& right) {
  std::vector<Atom> factors;
  std::ranges::merge(factors_of(left), factors_of(right), std::back_inserter(factors));
  return {.kind = Kind::Product,
          .factors = std::make_shared<const std::vector<Atom>>(std::move(factors))};
}

template <typename Test>
bool has_atom(const Index& index, const Test& test) {
  return std::ranges::any_of(index.terms(),
                             [&](const Term& term) { return term.atom.contains(test); });
}

}  // namespace

bool Atom::contains(const std::function<bool(const Atom&)>& test) const {
  const auto has_it = [&](const Atom& factor) { return factor.contains(test); };
  return test(*this) || (dividend && has_atom(*dividend, test)) ||
         (factors && std::ranges::any_of(*factors, has_it));
}

bool Atom::has_variables() const {
  return contains([](const Atom& part) { return part.kind == Kind::Variable; });
}

std::vector<Atom> factors_of(const Atom& atom) {
  return atom.factors ? *atom.factors : std::vector{atom};
}

std::strong_ordering Atom::operator<=>(const Atom& other) const {
  const auto order =
      std::tie(kind, var, divisor) <=> std::tie(other.kind, other.var, other.divisor);
  if (std::is_neq(order) || kind == Kind::Variable) {
    return order;
  }
  if (dividend) {
    return dividend == other.dividend ? order : *dividend <=> *other.dividend;
  }
  return size ? *size <=> *other.size : *factors <=> *other.factors;
}

std::string to_string(const Interval& range) {
  return range.min == range.max ? std::to_string(range.min)
                                : fmt::format("{}..{}", range.min, range.max);
}

Shape extents_of(std::span<const Var> vars) {
  Shape extents(vars.size());
  std::ranges::transform(vars, extents.begin(), &Var::extent);
  return extents;
}

Index::Index(Var var) {
  if (var.extent > 1) {
    terms_.push_back({{.var = var}});
  }
}

Index::Index(const SizeVariable& size) {
  if (size.range.min == size.range.max) {
    constant_ = size.range.min;
  } else {
    terms_.push_back({{.kind = Kind::Size, .size = std::make_shared<const SizeVariable>(size)}});
  }
}

bool Index::is_affine() const {
  return std::ranges::all_of(terms_, [](const Term& term) {
    return term.atom.kind == Kind::Variable || !term.atom.has_variables();
  });
}

bool Index::has_variables() const {
  return std::ranges::any_of(terms_, &Atom::has_variables, &Term::atom);
}

bool Index::has_sizes() const {
  return has_atom(*this, [](const Atom& atom) { return atom.kind == Kind::Size; });
}

bool Index::uses(VarId id) const {
  return stride(id) != 0;
}

std::optional<int64_t> Index::stride(VarId id) const {
  const auto is_it = [id](const Atom& atom) {
    return atom.kind == Kind::Variable && atom.var.id == id;
  };
  int64_t distance = 0;
  for (const auto& [atom, coefficient] : terms_) {
    if (atom.kind == Kind::Variable) {
      distance += atom.var.id == id ? coefficient : 0;
    } else if (atom.contains(is_it)) {
      return std::nullopt;
    }
  }
  return distance;
}

Interval Index::bounds() const {
  Interval sum{constant_, constant_};
  for (const auto& [atom, coefficient] : terms_) {
    const Interval range = bounds_of(atom);
    sum.min += coefficient * (coefficient > 0 ? range.min : range.max);
    sum.max += coefficient * (coefficient > 0 ? range.max : range.min);
  }
  return sum;
}

Index Index::substitute(const Substitution& substitution) const {
  return replace([&](const Atom& atom) {
    return atom.kind == Kind::Variable ? substitution(atom.var) : std::nullopt;
  });
}

Index Index::with_sizes(const std::function<Index(const SizeVariable&)>& replacement) const {
  return replace([&](const Atom& atom) {
    return atom.size ? std::optional(replacement(*atom.size)) : std::nullopt;
  });
}

Index Index::replace(const std::function<std::optional<Index>(const Atom&)>& rule) const {
  Index sum;
  sum.constant_ = constant_;
  for (const auto& [atom, coefficient] : terms_) {
    Index value = 1;
    if (std::optional<Index> replacement = rule(atom)) {
      value = std::move(*replacement);
    } else if (atom.dividend) {
      const Division parts = divide(atom.dividend->replace(rule), atom.divisor);
      value = atom.kind == Kind::Quotient ? parts.whole : parts.rest;
    } else if (atom.factors) {
      for (const Atom& factor : *atom.factors) {
        value = value * Index(Term{factor}).replace(rule);
      }
    } else {
      value = Index(Term{atom});
    }
    sum.constant_ += value.constant_ * coefficient;
    for (Term& term : value.terms_) {
      term.coefficient *= coefficient;
      sum.add(std::move(term));
    }
  }
  sum.recombine();
  return sum;
}

Index Index::substitute(VarId id, const Index& replacement) const {
  return substitute([&](Var var) -> std::optional<Index> {
    return var.id == id ? std::optional(replacement) : std::nullopt;
  });
}

std::strong_ordering Index::operator<=>(const Index& other) const {
  return constant_ != other.constant_ ? constant_ <=> other.constant_ : terms_ <=> other.terms_;
}

void Index::add(Term term) {
  const auto place = std::ranges::lower_bound(terms_, term.atom, std::less(), &Term::atom);
  if (place == terms_.end() || place->atom != term.atom) {
    terms_.insert(place, std::move(term));
    return;
  }
  place->coefficient += term.coefficient;
  if (place->coefficient == 0) {
    terms_.erase(place);
  }
}

// k*d * div(x, d) + k * mod(x, d) is k*x.
void Index::recombine() {
  for (const Term& term : terms_) {
    if (term.atom.kind != Kind::Remainder) {
      continue;
    }
    const Term remainder = term;
    Term quotient{remainder.atom, remainder.coefficient * remainder.atom.divisor};
    quotient.atom.kind = Kind::Quotient;
    if (std::ranges::find(terms_, quotient) != terms_.end()) {
      std::erase(terms_, quotient);
      std::erase(terms_, remainder);
      *this = *this + (*remainder.atom.dividend * remainder.coefficient);
      return;
    }
  }
}

Index operator+(const Index& left, const Index& right) {
  Index sum = left;
  sum.constant_ += right.constant_;
  for (const Term& term : right.terms_) {
    sum.add(term);
  }
  sum.recombine();
  return sum;
}

Index operator-(const Index& left, const Index& right) {
  return left + (right * -1);
}

Index operator*(Index index, int64_t factor) {
  if (factor == 0) {
    return 0;
  }
  index.constant_ *= factor;
  for (Term& term : index.terms_) {
    term.coefficient *= factor;
  }
  return index;
}

Index operator*(const Index& left, const Index& right) {
  Index product = (left * right.constant()) + ((right - right.constant()) * left.constant());
  for (const Term& one : left.terms()) {
    for (const Term& other : right.terms()) {
      product = product +
                Index(Term{product_of(one.atom, other.atom), one.coefficient * other.coefficient});
    }
  }
  return product;
}

Interval tight_bounds(const Index& index) {
  const Interval range = index.bounds();
  for (const auto& [atom, coefficient] : index.terms()) {
    if (atom.kind == Kind::Quotient && coefficient % atom.divisor == 0) {
      Atom remainder = atom;
      remainder.kind = Kind::Remainder;
      const Index multiple = *atom.dividend - Index(Term{remainder});
      const Interval other = tight_bounds((index - Index(Term{atom, coefficient})) +
                                          (multiple * (coefficient / atom.divisor)));
      return {std::max(range.min, other.min), std::min(range.max, other.max)};
    }
  }
  return range;
}

Index operator/(const Index& index, int64_t divisor) {
  return divide(index, divisor).whole;
}

Index operator%(const Index& index, int64_t divisor) {
  return divide(index, divisor).rest;
}

Index flatten(const Indices& indices, const Shape& shape) {
  ensure(indices.size() == shape.size(), "a tensor is indexed with the wrong rank");
  Index offset;
  for (size_t i = 0; i < shape.size(); ++i) {
    offset = (offset * shape[i]) + indices[i];
  }
  return offset;
}

Indices unflatten(const Index& offset, const Shape& shape) {
  Indices indices(shape.size());
  int64_t outer = element_count(shape);
  Index rest = offset;
  for (size_t i = shape.size(); i-- > 0 && outer > 1;) {
    outer /= shape[i];
    const Division parts = outer == 1 ? Division{0, rest} : divide(rest, shape[i]);
    indices[i] = parts.rest;
    rest = parts.whole;
  }
  return indices;
}

std::string to_string(const Index& index, const VarNamer& name) {
  std::string text;
  const auto append = [&](int64_t coefficient, const std::string& factor) {
    if (!text.empty()) {
      text += coefficient < 0 ? " - " : " + ";
    } else if (coefficient < 0) {
      text += "-";
    }
    const int64_t size = std::abs(coefficient);
    if (factor.empty()) {
      text += std::to_string(size);
    } else {
      text += size == 1 ? factor : fmt::format("{}*{}", size, factor);
    }
  };
  for (const auto& [atom, coefficient] : index.terms()) {
    append(coefficient, to_string(atom, name));
  }
  if (index.constant() != 0 || text.empty()) {
    append(index.constant(), "");
  }
  return text;
}

}  // namespace whet
