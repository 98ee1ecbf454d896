// The sizes that a model leaves open, as the user has bound them.
#pragma once

#include <functional>
#include <optional>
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

  /// If the two differ only in how divisions round, as an image does from its half scaled up again,
  /// this becomes a condition on the given sizes. For any other difference it throws UserError,
  /// with `complaint` and a word on --dim.
  void require_equal(const Size& one, const Size& other,
                     const std::function<std::string()>& complaint);

  /// Every Size of the model is in terms of these.
  const std::vector<SizeVariable>& given() const { return given_; }
  const std::vector<NamedSize>& named() const { return named_; }
  const std::vector<Condition>& conditions() const { return conditions_; }
  bool varies() const { return !given_.empty(); }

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
  std::vector<SizeVariable> given_;
  std::vector<NamedSize> named_;
  std::vector<Condition> conditions_;
};

}  // namespace whet
