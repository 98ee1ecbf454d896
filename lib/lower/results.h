#pragma once

#include <optional>
#include <vector>

#include "context.h"
#include "transposition.h"

namespace whet::lowering {

/// Finishes and stores the points of a register tile. Results that are narrowed to bytes wait for
/// each other: four registers pack into one for little more than the cost of narrowing one. So do
/// those whose lanes would be stored one by one, to be transposed.
class Results {
 public:
  Results(const Context& context, const Nest& nest);

  /// For the point that the frame is at.
  void add(Lanes lanes, std::optional<ir::Value> accumulator = std::nullopt);
  /// Stores those that wait.
  void flush();

 private:
  void store_narrowed();
  void store_transposed();

  const Context& context_;
  const Nest& nest_;
  /// The last i32 value in the result, if all that follows it is the same for every point.
  std::optional<Expr> wide_;
  std::vector<ir::Value> waiting_;  ///< Values of `wide_`.
  Spread places_;                   ///< Where all their lanes go.
  std::vector<Placed> scattered_;
};

}  // namespace whet::lowering
