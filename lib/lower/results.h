#pragma once

#include <optional>
#include <vector>

#include "frame.h"
#include "memory.h"

namespace whet {

/// Finishes and stores the points of a register tile. Results that are narrowed to bytes wait for
/// each other: four registers pack into one for little more than the cost of narrowing one.
class Results {
 public:
  Results(Frame& frame, Memory& memory, const Nest& nest, int vector_bytes);

  /// For the point that the frame is at.
  void add(Lanes lanes, std::optional<ir::Value> accumulator);
  void flush();

 private:
  Frame& frame_;
  Memory& memory_;
  const Nest& nest_;
  int vector_bytes_;
  /// The last wide value of the result, if all that follows it is the same for every point.
  std::optional<Expr> wide_;
  std::vector<ir::Value> waiting_;
  Spread places_;
};

}  // namespace whet
