#pragma once

#include <optional>
#include <vector>

#include "context.h"
#include "transposition.h"

namespace whet::lowering {

/// Finishes and stores the points of a register tile. Some results wait for each other:
/// - bytes, since four registers pack into one for little more than the cost of narrowing one;
/// - long chains of arithmetic, since four at once hide each other's latency;
/// - those whose lanes would be stored one by one, to be transposed.
class Results {
 public:
  Results(const Context& context, const Nest& nest);

  /// For the point that the frame is at.
  void add(Lanes lanes, std::optional<ir::Value> accumulator = std::nullopt);
  /// Stores those that wait.
  void flush();

 private:
  void store_joined();
  void store_transposed();

  const Context& context_;
  const Nest& nest_;
  /// The parts of the result that each point computes for itself, if several do the rest as one.
  std::vector<Expr> own_parts_;
  std::vector<std::vector<ir::Value>> waiting_;  ///< For each of those, its value at each point.
  Spread places_;                                ///< Where all their lanes go.
  std::vector<Placed> scattered_;
};

}  // namespace whet::lowering
