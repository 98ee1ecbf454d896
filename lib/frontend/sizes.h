// Gives values to the symbolic sizes of a model's inputs, the same way for every format.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "whet/frontend/model.h"

namespace whet {

/// A dimension as a model declares it: fixed, or else open and perhaps named.
struct Dimension {
  std::optional<int64_t> size;
  std::string name;
};

struct DeclaredInput {
  std::string name;
  std::vector<Dimension> dimensions;
};

/// The inputs' shapes. A size that --shape gives to a named dimension holds for all inputs, and a
/// leading dimension that nothing binds is 1, with a notice. Throws UserError for any other unbound
/// dimension, and for a binding that names nothing or contradicts the model.
std::vector<Shape> bind_sizes(std::span<const DeclaredInput> inputs, const SizeBindings& sizes);

}  // namespace whet
