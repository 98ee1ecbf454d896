// What the operators that work element by element have in common.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "whet/graph/operators.h"

namespace whet {

/// The element types that an operator takes.
enum class Domain : uint8_t { Floats, Integers, Numbers, Bools, Bits, Any };

/// Throws UserError unless the values have one type, and that is in `domain`.
void require_domain(Domain domain, std::span<const Value> values);

/// The inputs that are present.
std::vector<Value> operands_of(const Call& call);

/// The shape that NumPy's broadcasting gives. Throws UserError if there is none.
Sizes broadcast_together(Graph& graph, const Sizes& left, const Sizes& right);

/// One stage that applies `formula` to the operands' elements, broadcast together.
Value map_elements(Graph& graph, std::span<const Value> operands,
                   const std::function<Expr(std::span<const Expr>)>& formula);

/// A real attribute as a float that stays out of the workload's hash.
Expr parameter(Graph& graph, const Call& call, std::string_view attribute);

inline Expr square_root(const Expr& x) {
  return make(Op::Sqrt, {x});
}

inline Expr is_nan(const Expr& x) {
  return logical_not(equal(x, x));
}

}  // namespace whet
