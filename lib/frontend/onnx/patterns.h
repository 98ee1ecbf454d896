// Groups of nodes that are better translated together.
#pragma once

#include <optional>
#include <vector>

#include "onnx/site.h"

namespace whet::onnx {

/// x * scale + shift for each channel, which is what a run of nodes does to a result.
struct ChannelAffine {
  std::vector<double> scales;
  std::vector<double> shifts;
  std::vector<const Node*> nodes;
};

/// The batch normalizations, and the products and sums with a constant for each channel, that are
/// the only use of the site's result. Its channels are dimension 1 of `rank`.
ChannelAffine affine_after(const Site& site, int rank, int64_t channels);

/// Constant float weights, each scaled by the factor of its first index.
Value scaled_weights(Graph& graph, const Tensor& weights, const ChannelAffine& affine);
/// The affine of a constant bias with a value for each channel; none is all zeros.
Value shifted_bias(Graph& graph, const std::optional<Tensor>& bias, const ChannelAffine& affine);

/// If the site is the division that ends a layer normalization written out in elementary
/// operators, as exporters do below opset 17: the same as one operator.
std::optional<Value> as_layer_norm(const Site& site);

/// Whether a node's result goes only into Erf or Softmax, perhaps with a mask added. Those are
/// approximated anyway, so an error in its last bit does no harm.
bool feeds_approximation(const Scope& scope, const Node& node);

/// What QuantizeLinear or DequantizeLinear makes of constant parameters; nothing if the table's
/// operators cannot take them.
std::optional<Quantization> quantization_of(const Tensor& scale,
                                            const std::optional<Tensor>& zero_point, int64_t axis);

/// The type that a QuantizeLinear rounds its operands and their quotient to.
enum class Precision : uint8_t { Single, Half, Bfloat };

/// What its attribute says, or since opset 23 the type of its scale.
Precision precision_of(const Site& quantize);

/// How a node's result is quantized, if nothing else happens to it but clamps and moves. Those
/// give the same whether the quantization comes before them or after.
std::optional<QuantizedType> destination_of(Scope& scope, const Node& node);

}  // namespace whet::onnx
