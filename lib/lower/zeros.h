#pragma once

#include <optional>

#include "context.h"
#include "walker.h"

namespace whet::lowering {

/// Says which terms of a sum of products can be left out because their left factor is 0.
class Zeros {
 public:
  Zeros(const Context& context, const Nest& nest) : context_(context), nest_(nest) {}

  /// Whether such a product is 0. It is NaN if the right factor is infinite or NaN.
  bool make_zero_products();

  /// Picks at run time the iterations that add anything. Empty if all are to run.
  Walker::Filter filter_for(const Loop& loop);

 private:
  const Context& context_;
  const Nest& nest_;
  std::optional<bool> right_is_finite_;  ///< Unknown until needed, since it reads all the weights.
};

}  // namespace whet::lowering
