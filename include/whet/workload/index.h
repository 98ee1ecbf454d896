// Integer expressions over loop variables.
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
  auto operator<=>(const Interval&) const = default;
};

class Index;

/// Gives a variable's replacement, or nothing to keep it.
using Substitution = std::function<std::optional<Index>(Var)>;

/// A constant plus multiples of atoms, where an atom is a variable, or the quotient or remainder of
/// an Index by a constant. It is always simplified, using the variables' extents: splitting a value
/// into quotient and remainder and putting it together again gives the value back.
class Index {
 public:
  struct Atom {
    enum class Kind : uint8_t { Variable, Quotient, Remainder };

    Kind kind = Kind::Variable;
    Var var;
    std::shared_ptr<const Index> dividend;
    int64_t divisor = 1;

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
  explicit Index(Term term) : terms_{std::move(term)} {}

  /// Sorted, with variables first and in order of their ids.
  const std::vector<Term>& terms() const { return terms_; }
  int64_t constant() const { return constant_; }

  bool is_constant() const { return terms_.empty(); }
  /// Whether there is no quotient or remainder.
  bool is_affine() const;
  bool uses(VarId id) const;
  /// The distance that a step of the variable moves; nothing if it is inside a division.
  std::optional<int64_t> stride(VarId id) const;
  Interval bounds() const;

  Index substitute(const Substitution& substitution) const;
  Index substitute(VarId id, const Index& replacement) const;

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
/// Division rounds down, so a remainder is never negative. The divisor is positive.
Index operator/(const Index& index, int64_t divisor);
Index operator%(const Index& index, int64_t divisor);

using Indices = std::vector<Index>;

/// The row-major offset of an element, and the element at an offset.
Index flatten(const Indices& indices, const Shape& shape);
Indices unflatten(const Index& offset, const Shape& shape);

using VarNamer = std::function<std::string(VarId)>;

/// As "2*i0 + div(r1, 3) - 1".
std::string to_string(const Index& index, const VarNamer& name);

}  // namespace whet
