#pragma once

#include <optional>

#include "context.h"
#include "gpu/fragments.h"
#include "tile.h"
#include "zeros.h"

namespace whet::lowering {

/// Emits the innermost step of a nest's reduction.
class Terms {
 public:
  Terms(const Context& context, const Nest& nest, const Tile& tile, Zeros& zeros,
        std::optional<Fragments>& fragments)
      : context_(context), nest_(nest), tile_(tile), zeros_(zeros), fragments_(fragments) {}

  /// The accumulator once it has taken the term that the frame is at.
  ir::Value add_to(ir::Value sum);

 private:
  ir::Value add_expression(ir::Value sum, const Expr& term);
  ir::Value add_product(ir::Value sum, const Expr& product, Point& point);
  ir::Value add_dot(ir::Value sum, const Dot& dot);
  ir::Value dot_operand(const Dot& dot, size_t which, std::vector<Var> vars);

  const Context& context_;
  const Nest& nest_;
  const Tile& tile_;
  Zeros& zeros_;
  std::optional<Fragments>& fragments_;
};

}  // namespace whet::lowering
