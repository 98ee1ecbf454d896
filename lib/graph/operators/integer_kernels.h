// Rules for Operator::quantized that are bit-exact with TFLite's integer reference kernels. Under
// ONNX's rounding they compute in floats, as its specification says.
#pragma once

#include <vector>

#include "whet/graph/operators.h"

namespace whet {

/// Whether TFLite has an integer kernel for the call: for one scale throughout, and either 8 bits
/// or 16.
bool suits_tflite(const Call& call);

std::vector<Value> integer_add(Graph& graph, const Call& call, const Definition& define);
std::vector<Value> integer_sub(Graph& graph, const Call& call, const Definition& define);
std::vector<Value> integer_mul(Graph& graph, const Call& call, const Definition& define);
std::vector<Value> integer_squared_difference(Graph& graph, const Call& call,
                                              const Definition& define);
std::vector<Value> integer_abs(Graph& graph, const Call& call, const Definition& define);
std::vector<Value> integer_comparison(Graph& graph, const Call& call, const Definition& define);
/// For relu, relu6 and clip.
std::vector<Value> integer_clamp(Graph& graph, const Call& call, const Definition& define);
std::vector<Value> integer_leaky_relu(Graph& graph, const Call& call, const Definition& define);
std::vector<Value> integer_prelu(Graph& graph, const Call& call, const Definition& define);
std::vector<Value> integer_hard_swish(Graph& graph, const Call& call, const Definition& define);
std::vector<Value> integer_concat(Graph& graph, const Call& call, const Definition& define);
/// For resizing in any mode but the nearest.
std::vector<Value> integer_interpolation(Graph& graph, const Call& call, const Definition& define);
std::vector<Value> integer_mean(Graph& graph, const Call& call, const Definition& define);
std::vector<Value> integer_sum(Graph& graph, const Call& call, const Definition& define);

}  // namespace whet
