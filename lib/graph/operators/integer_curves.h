// Curved functions of 16-bit values, which TFLite interpolates in tables. These are rules for
// Operator::quantized, and bit-exact with its reference kernels.
#pragma once

#include "whet/graph/operators.h"

namespace whet {

/// Whether the call takes one int16 value to another, by TFLite's arithmetic.
bool is_curve_in_16_bits(const Call& call);

/// For any function of one element, which is tabulated at 513 points.
Value interpolated_curve(Graph& graph, const Call& call, const Definition& define);

std::vector<Value> integer_sigmoid(Graph& graph, const Call& call, const Definition& define);
std::vector<Value> integer_tanh(Graph& graph, const Call& call, const Definition& define);

/// Nothing unless the call is one that TFLite has that kernel for.
std::optional<Value> softmax_in_16_bits(Graph& graph, const Call& call);

}  // namespace whet
