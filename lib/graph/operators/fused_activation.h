// The "activation" attribute: a clamp that an operator applies to its own result.
#pragma once

#include <limits>

#include "operators/quantization.h"

namespace whet {

struct Activation {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  bool operator==(const Activation&) const = default;

  Expr of_real(Graph& graph, const Expr& real) const;
  /// Always clamps, so that workloads do not differ by their activation.
  Expr of_stored(Graph& graph, const Expr& stored, const Encoding& encoding) const;
  /// Adds a stage only if there is a bound.
  Value of(Graph& graph, const Value& value) const;
};

AttributeSpec activation_attribute();

/// No bounds if the call's operator lacks the attribute.
Activation activation_of(const Call& call);

}  // namespace whet
