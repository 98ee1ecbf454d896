// Concatenations that need no copy, because their parts can be computed in place.
#pragma once

#include <map>

#include "whet/deploy/model.h"
#include "whet/lower/lower.h"

namespace whet {

/// Where a tensor lies inside a larger one.
struct Part {
  const Task* concatenation = nullptr;
  int64_t offset = 0;  ///< In bytes.
  Storage storage;
};

/// Has all the inputs of a concatenation, or none. No other task reads them.
std::map<TensorId, Part> parts_in_place(const Model& model);

}  // namespace whet
