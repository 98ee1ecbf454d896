#pragma once

#include <optional>

#include "constants.h"

namespace whet::lowering {

/// A load of the constant expression from a table that lies the same way whatever the register tile
/// and the order of the loops: in panels of a cache line's worth of columns, each with all its
/// terms. So kernels for other sizes and other processors can share it. Nothing if the nest's loops
/// no longer count through the stage's axes.
std::optional<Expr> plain_table_of(const Expr& constant, const Nest& nest, Constants& constants);

}  // namespace whet::lowering
