// What convolutions and matrix products share: a sum of products, then one pointwise stage with the
// bias, the change of scale and the activation. Their calls take (input, weights, bias?).
#pragma once

#include <functional>

#include "whet/graph/operators.h"

namespace whet {

struct Contraction {
  using Subscripts = std::function<Indices(const Indices& point, const Indices& tap)>;

  Sizes shape;
  Sizes reduction;
  /// Reads outside it are padding.
  Value input;
  Subscripts input_at;
  /// The result of centered_weights(), rearranged at will.
  Value weights;
  Subscripts weights_at;
  /// How many values a bias has.
  Size channels = 1;
  /// Arranges one value for each channel so that it broadcasts to `shape`.
  std::function<Value(const Value&)> spread = std::identity{};
  /// TFLite multiplies the two operands' scales in float for some operators, in double for others.
  bool scales_in_float = false;
};

/// The call's weights less their zero points, in 8 bits if they are known to fit.
Value centered_weights(Graph& graph, const Call& call);

/// The sum of `term` of the weights that meet in each element of the result, in a shape that
/// broadcasts to it.
Value sum_over_weights(Graph& graph, const Contraction& contraction,
                       const std::function<Expr(const Expr&)>& term);

/// "wrap_sums", which every operator that calls contract() has.
AttributeSpec wrap_sums_attribute();

Value contract(Graph& graph, const Call& call, const Contraction& contraction);

/// Keeps to integers if both operands are quantized, the input with one scale and the weights with
/// at most one for each index of `channel_axis` (-1 is the last). Otherwise computes in floats.
QuantizedRule integer_contraction(int channel_axis);

}  // namespace whet
