// Extents that may be known only when the model runs.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "whet/workload/index.h"

namespace whet {

/// A number, or an Index of run-time sizes and no loop. Sizes have no order, and two are equal only
/// if they are so in every run.
class Size {
 public:
  Size(int64_t number = 0) : index_(number) {}
  explicit Size(Index index);

  const Index& index() const { return index_; }
  bool is_fixed() const { return index_.is_constant(); }
  /// Throws UserError for a size that varies. So code that knows only numbers refuses such a size,
  /// and never mistakes it for its maximum.
  int64_t fixed() const;
  /// No run has it outside these, though none need reach them.
  int64_t least() const { return tight_bounds(index_).min; }
  int64_t most() const { return tight_bounds(index_).max; }
  bool uses(const SizeVariable& variable) const;
  /// `values` has one for each SizeVariable, by its number.
  int64_t at(std::span<const int64_t> values) const;

  friend Size operator+(const Size& left, const Size& right);
  friend Size operator-(const Size& left, const Size& right);
  /// Throws UserError if the product could overflow.
  friend Size operator*(const Size& left, const Size& right);
  /// Division rounds down, as an Index's does.
  friend Size operator/(const Size& size, int64_t divisor);
  friend Size operator%(const Size& size, int64_t divisor);

  bool operator==(const Size&) const = default;

 private:
  Index index_;
};

Size ceil_div(const Size& size, int64_t divisor);
/// The quotient, if the division leaves nothing over in any run.
std::optional<Size> exact_quotient(const Size& dividend, const Size& divisor);

/// Whether `left` <= `right`, if that is the same in every run.
std::optional<bool> is_at_most(const Size& left, const Size& right);
/// These throw UserError if the answer is one operand in some runs, and the other in others.
Size smaller_of(const Size& left, const Size& right);
Size larger_of(const Size& left, const Size& right);

/// As "2*seq + 1".
std::string to_string(const Size& size);

/// A shape. A tensor is dense and row-major at the sizes of each run.
struct Sizes : std::vector<Size> {
  using std::vector<Size>::vector;
  Sizes() = default;
  Sizes(const Shape& shape) : std::vector<Size>(shape.begin(), shape.end()) {}

  bool are_fixed() const;
  /// As Size has them, for each dimension.
  Shape fixed() const;
  Shape most() const;
  Shape at(std::span<const int64_t> values) const;
  /// The product. Throws as element_count() does for the largest shape.
  Size count() const;

  bool operator==(const Sizes&) const = default;
};

/// As "1x(2*seq)x8", or "scalar".
std::string to_string(const Sizes& sizes);

/// Whether two views of a tensor, each with room for its largest sizes, would have every element at
/// the same offset. Splitting `seq` x 24 into `seq` x 3 x 8 keeps that, and joining 24 x `seq` does
/// not. Only then can an offset in one view be unflattened into the other without a division by a
/// size.
bool lie_alike(const Sizes& one, const Sizes& other);

}  // namespace whet
