// Integer expressions over loop variables and run-time sizes.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "whet/support/tensor.h"

namespace whet {

enum class VarId : int32_t {};

/// An axis or a loop: it takes the values 0 to extent - 1.
struct Var {
  VarId id{};
  int64_t extent = 1;

  auto operator<=>(const Var&) const = default;
};

Shape extents_of(std::span<const Var> vars);

/// Both ends are included.
struct Interval {
  int64_t min = 0;
  int64_t max = 0;

  bool within(int64_t extent) const { return min >= 0 && max < extent; }
  bool contains(int64_t value) const { return value >= min && value <= max; }
  auto operator<=>(const Interval&) const = default;
};

/// As "1..8", or "4" if that is all it holds.
std::string to_string(const Interval& range);

/// A number that is given when the model runs, and stays the same throughout the run.
struct SizeVariable {
  size_t number = 0;  ///< Among those of its graph or workload.
  std::string name;
  Interval range;

  auto operator<=>(const SizeVariable&) const = default;
};

class Index;

/// Gives a variable's replacement, or nothing to keep it.
using Substitution = std::function<std::optional<Index>(Var)>;

/// A constant plus multiples of atoms. An atom is a size, a variable, the quotient or remainder of
/// an Index by a constant, or a product of other atoms, which only sizes give rise to. It is always
/// simplified, using the variables' extents: splitting a value into quotient and remainder and
/// putting it together again gives the value back.
class Index {
 public:
  struct Atom {
    enum class Kind : uint8_t { Size, Variable, Quotient, Remainder, Product };

    Kind kind = Kind::Variable;
    Var var;
    std::shared_ptr<const Index> dividend;
    int64_t divisor = 1;
    std::shared_ptr<const SizeVariable> size;
    std::shared_ptr<const std::vector<Atom>> factors;  ///< Sorted.

    /// Whether `test` holds for this atom, or for any inside it.
    bool contains(const std::function<bool(const Atom&)>& test) const;
    bool has_variables() const;

    std::strong_ordering operator<=>(const Atom& other) const;
    bool operator==(const Atom& other) const { return std::is_eq(*this <=> other); }
  };

  struct Term {
    Atom atom;
    int64_t coefficient = 1;

    auto operator<=>(const Term&) const = default;
  };

  Index(int64_t constant = 0) : constant_(constant) {}
  Index(Var var);
  explicit Index(const SizeVariable& size);
  explicit Index(Term term) : terms_{std::move(term)} {}

  /// Sorted by kind, with variables in order of their ids.
  const std::vector<Term>& terms() const { return terms_; }
  int64_t constant() const { return constant_; }

  bool is_constant() const { return terms_.empty(); }
  /// Whether every variable has a stride.
  bool is_affine() const;
  bool has_variables() const;
  bool has_sizes() const;
  bool uses(VarId id) const;
  /// The distance that a step of the variable moves; nothing if it is in a division or a product.
  std::optional<int64_t> stride(VarId id) const;
  Interval bounds() const;

  Index substitute(const Substitution& substitution) const;
  Index substitute(VarId id, const Index& replacement) const;
  Index with_sizes(const std::function<Index(const SizeVariable&)>& replacement) const;
  /// Replaces atoms from the outside in. Where `rule` gives nothing, it goes deeper.
  Index replace(const std::function<std::optional<Index>(const Atom&)>& rule) const;

  friend Index operator+(const Index& left, const Index& right);
  friend Index operator*(Index index, int64_t factor);

  std::strong_ordering operator<=>(const Index& other) const;
  bool operator==(const Index& other) const { return std::is_eq(*this <=> other); }

 private:
  void add(Term term);
  void recombine();

  std::vector<Term> terms_;
  int64_t constant_ = 0;
};

Index operator+(const Index& left, const Index& right);
Index operator-(const Index& left, const Index& right);
Index operator*(Index index, int64_t factor);
Index operator*(const Index& left, const Index& right);
/// Division rounds down, so a remainder is never negative. The divisor is positive.
Index operator/(const Index& index, int64_t divisor);
Index operator%(const Index& index, int64_t divisor);

/// Those of a product; any other atom is its own.
std::vector<Index::Atom> factors_of(const Index::Atom& atom);

/// Within bounds(), and closer where a dividend stands beside its quotient: x - 2 * (x / 2) is 0
/// or 1.
Interval tight_bounds(const Index& index);

using Indices = std::vector<Index>;

/// The row-major offset of an element, and the element at an offset.
Index flatten(const Indices& indices, const Shape& shape);
Indices unflatten(const Index& offset, const Shape& shape);

using VarNamer = std::function<std::string(VarId)>;

/// As "2*i0 + div(r1, 3) - 1".
std::string to_string(const Index& index, const VarNamer& name);

}  // namespace whet
