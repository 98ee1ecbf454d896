#pragma once

#include "context.h"
#include "tile.h"

namespace whet::lowering {

/// The scratch memory in which accumulators wait, if a schedule starts or finishes them outside the
/// register level.
class Spill {
 public:
  Spill(const Context& context, const Nest& nest, const Levels& levels, const Tile& tile);

  /// Takes no memory if the accumulators never leave their registers.
  void allocate() const;

  /// For the point that the frame is at.
  void store(ir::Value sum) const;
  ir::Value load() const;

 private:
  const Context& context_;
  const Lanes& lanes_;
  TensorId tensor_;
  std::optional<TensorType> type_;
  Index offset_;
};

}  // namespace whet::lowering
