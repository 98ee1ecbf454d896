// The sizes that a model leaves open. The caller gives some, as the user has bound them. The inner
// ones come about during a call: a loop's round, a count that is found, or the smaller of two.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "whet/workload/size.h"

namespace whet {

/// The value that is `share` of the way through a range, on a logarithmic scale.
int64_t along(const Interval& range, double share);

struct NamedSize {
  std::string name;
  Size value;
};

class SizeTable {
 public:
  /// Two sizes that the model needs to be equal, and that are so only in some runs.
  struct Condition {
    Size one;
    Size other;
  };

  /// A size that the caller gives in each run, unless its range has just one value.
  Size add_given(const std::string& name, Interval range);
  /// One that follows from those.
  Size add_named(const std::string& name, const Size& value);

  /// One that a junction sets. It is never above any of its limits. All given ones come before.
  SizeVariable add_inner(const std::string& kind, Interval range, const Sizes& limits);
  /// If that is one operand in some runs and the other in others, it becomes an inner size.
  Size smaller_of(const Size& one, const Size& other);
  /// This is a number less such a size.
  Size larger_of(const Size& one, const Size& other);
  /// If the two differ only in how divisions round, as an image does from its half scaled up again,
  /// this becomes a condition on the given sizes. For any other difference it throws UserError,
  /// with `complaint` and a word on --dim.
  void require_equal(const Size& one, const Size& other,
                     const std::function<std::string()>& complaint);

  /// Every Size of the model is in terms of these, and a run has a value for each.
  const std::vector<SizeVariable>& variables() const { return variables_; }
  /// The first of those.
  std::span<const SizeVariable> given() const {
    return {variables_.data(), variables_.size() - inner_.size()};
  }
  /// The others.
  std::span<const SizeVariable> inner() const { return std::span(variables_).last(inner_.size()); }
  const std::vector<NamedSize>& named() const { return named_; }
  const std::vector<Condition>& conditions() const { return conditions_; }
  /// Whether the caller gives any.
  bool varies() const { return !given().empty(); }
  /// What a variable is the smallest of. Empty unless it comes from smaller_of().
  Sizes operands_of(size_t variable) const;
  /// The numbers of the variables that an index depends on, looking through those of smaller_of().
  std::set<size_t> sources_of(const Index& index) const;
  /// Whether `size` is sure to be at most `limit`, by their ranges or by an inner size's limits.
  bool is_bounded_by(const Size& size, const Size& limit) const;
  /// Whether the given sizes alone do not tell it.
  bool depends_on_data(const Size& size) const;
  /// The run that starts with `values`, and whose inner sizes agree with those before them. Those
  /// that are missing are taken from the middle of their ranges.
  Shape settled(Shape values) const;

  std::optional<Size> find(std::string_view name) const;
  /// `values` has one for each given size. Null if all conditions hold.
  const Condition* first_unmet(std::span<const int64_t> values) const;
  /// Values that are in range and meet the conditions, if some are close by.
  std::optional<Shape> allowed_near(Shape values) const;
  /// Throws UserError if none are found.
  Shape least_allowed() const;
  /// As "batch=2 seq=17".
  std::string text_of(std::span<const int64_t> values) const;
  /// Throws UserError if a value is out of its range, or a condition is not met.
  void require_allowed(std::span<const int64_t> values) const;
  /// A further line for an error about shapes, on how the sizes are bound. Empty if none is.
  std::string advice() const;

 private:
  struct Inner {
    Sizes limits;
    bool is_smallest = false;  ///< It is always the least of its limits.
  };

  std::vector<SizeVariable> variables_;
  std::vector<Inner> inner_;  ///< Of the last variables.
  std::vector<NamedSize> named_;
  std::vector<Condition> conditions_;
};

}  // namespace whet
