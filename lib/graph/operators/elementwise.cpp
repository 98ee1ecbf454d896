#include "operators/elementwise.h"

#include <algorithm>
#include <array>

#include "whet/support/error.h"

namespace whet {
namespace {

bool contains(Domain domain, DType type) {
  switch (domain) {
    case Domain::Floats: return type == DType::F32;
    case Domain::Integers: return type != DType::F32 && type != DType::Bool;
    case Domain::Numbers: return type != DType::Bool;
    case Domain::Bools: return type == DType::Bool;
    case Domain::Bits: return type != DType::F32;
    case Domain::Any: break;
  }
  return true;
}

}  // namespace

void require_domain(Domain domain, std::span<const Value> values) {
  constexpr std::array names = {"float32", "integers", "numbers", "bool", "bool or integers"};
  for (const Value& value : values) {
    if (!contains(domain, value.dtype())) {
      throw UserError("the operator takes {}, not {}", names[static_cast<size_t>(domain)],
                      long_name_of(value.dtype()));
    }
    if (value.dtype() != values.front().dtype()) {
      throw UserError("the inputs have different types, {} and {}\n  cast one to the other's type",
                      long_name_of(values.front().dtype()), long_name_of(value.dtype()));
    }
  }
}

std::vector<Value> operands_of(const Call& call) {
  std::vector<Value> operands;
  for (const std::optional<Value>& input : call.inputs) {
    if (input) {
      operands.push_back(*input);
    }
  }
  return operands;
}

Sizes broadcast_together(Graph& graph, const Sizes& left, const Sizes& right) {
  const bool left_is_longer = left.size() >= right.size();
  const Sizes& shorter = left_is_longer ? right : left;
  Sizes result = left_is_longer ? left : right;
  const std::span<Size> shared = std::span(result).last(shorter.size());
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    if (shared[axis] == 1) {
      shared[axis] = shorter[axis];
    } else if (shorter[axis] != 1) {
      graph.size_table().require_equal(shorter[axis], shared[axis], [&] {
        return fmt::format("the shapes {} and {} do not broadcast together", to_string(left),
                           to_string(right));
      });
    }
  }
  return result;
}

Value map_elements(Graph& graph, std::span<const Value> operands,
                   const std::function<Expr(std::span<const Expr>)>& formula) {
  Sizes shape;
  for (const Value& operand : operands) {
    shape = broadcast_together(graph, shape, operand.sizes());
  }
  return graph.compute(shape, [&](const Indices& at) {
    std::vector<Expr> elements;
    std::ranges::transform(operands, std::back_inserter(elements),
                           [&](const Value& operand) { return operand.broadcast(at); });
    return formula(elements);
  });
}

Expr parameter(Graph& graph, const Call& call, std::string_view attribute) {
  return graph.scalar(DType::F32, call.real(attribute));
}

}  // namespace whet
