#pragma once

#include "schema_generated.h"
#include "whet/support/tensor.h"

namespace whet::tflite {

/// A sparse tensor with its zeros. `values` has the others, in the order in which they are stored.
/// Throws UserError if the description does not suit them or the shape.
Tensor densified(const Tensor& values, const Shape& shape, const format::Sparsity& sparsity);

}  // namespace whet::tflite
