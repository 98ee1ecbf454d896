// Real numbers stored as integers: the conversions, and the general rules by which a row of the
// table takes quantized inputs. integer_kernels.h has the rules for single operators.
#pragma once

#include <cstdint>
#include <vector>

#include "whet/graph/operators.h"

namespace whet {

enum class Rounding : uint8_t {
  TfLite,  ///< Fixed-point multipliers, and ties away from zero.
  Even,    ///< Float multipliers, and ties to even: ONNX's rule.
};

/// The call's "rounding", which every operator has.
Rounding rounding_of(const Call& call);

/// An integer type with one scale and one zero point.
struct Encoding {
  DType dtype = DType::I8;
  float scale = 1;
  int64_t zero_point = 0;

  Quantization quantization() const { return {{scale}, {zero_point}}; }
  /// The stored value that is nearest to `real`, with ties away from zero.
  int64_t nearest(float real) const;
  bool operator==(const Encoding&) const = default;
};

/// Throws UserError unless the value is quantized, with one scale.
Encoding encoding_of(const Value& value);
/// The call's output type and quantization; by default, those of its first quantized input.
Encoding result_encoding(const Call& call);
/// Whether the call asks for one, or has quantized inputs, no float ones and no wider output type.
bool has_quantized_result(const Call& call);
Value with_encoding(Value value, const Encoding& encoding);

/// A real factor as `significand * 2^(exponent - 31)`, the way TFLite rounds it.
struct Multiplier {
  int64_t significand = 0;
  int64_t exponent = 0;
};

Multiplier multiplier_of(double factor);
/// The same with a significand of 16 bits.
Multiplier shortened(const Multiplier& multiplier);

/// An i32 times `factor`, with TFLite's two roundings.
Expr rescale(Graph& graph, const Expr& value, double factor);
Expr rescale(Graph& graph, const Expr& value, const Multiplier& multiplier);
/// A stored element less its zero point, as an i32.
Expr centered(Graph& graph, const Expr& stored, int64_t zero_point);
/// The inverse: an i32 plus the zero point, saturated to the encoding's type.
Expr encoded(Graph& graph, const Expr& value, const Encoding& encoding);
/// A float that counts quantization steps, rounded, plus `zero_point` (a float), saturated.
Expr rounded(const Expr& steps, const Expr& zero_point, DType dtype, Rounding rounding);

Value quantize(Graph& graph, const Value& real, DType dtype, const Quantization& quantization,
               Rounding rounding);
/// A value that is not quantized is returned as it is.
Value dequantize(Graph& graph, const Value& value);
/// Adds no stage if the value has that encoding already.
Value requantize(Graph& graph, const Value& value, const Encoding& encoding, Rounding rounding);

/// The 256 values of an 8-bit encoding in rising order, as a constant.
Value every_stored_value(Graph& graph, const Encoding& encoding);
/// Each element's entry in a table that is ordered like every_stored_value().
Value look_up(Graph& graph, const Value& table, const Value& input);

// The general rules, for Operator::quantized.

/// The default: inputs are dequantized, and results that are floats are quantized.
std::vector<Value> through_floats(Graph& graph, const Call& call, const Definition& define);

/// For a function of one element: the same meaning, computed ahead for all 256 stored values, or
/// interpolated for 16 bits.
std::vector<Value> through_table(Graph& graph, const Call& call, const Definition& define);

/// For operators that only move or pick elements (reshape, concat, pad, max, ...). Inputs are
/// brought to the result's encoding, which they keep, so that a definition can pad with the zero
/// point; results of their type are given it.
std::vector<Value> on_stored_values(Graph& graph, const Call& call, const Definition& define);

/// For a definition that looks at its inputs' quantization itself.
std::vector<Value> by_definition(Graph& graph, const Call& call, const Definition& define);

}  // namespace whet
