// Gives values or ranges to the symbolic sizes of a model's inputs, the same way for every format.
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

/// How many dimensions the user has shown the input after `earlier` to have, if they have.
std::optional<size_t> rank_given(const SizeBindings& sizes, const std::string& input,
                                 std::span<const DeclaredInput> earlier);

/// The inputs' shapes, whose open sizes are entered in `table`. A size that --shape or an example
/// gives to a named dimension holds for all inputs, and a leading dimension that nothing binds is
/// 1, with a notice. Throws UserError for all other unbound dimensions together, and for a binding
/// that names nothing or contradicts another.
std::vector<Sizes> bind_sizes(std::span<const DeclaredInput> inputs, const SizeBindings& sizes,
                              SizeTable& table);

}  // namespace whet
