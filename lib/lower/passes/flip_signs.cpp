#include "passes/flip_signs.h"

#include "whet/workload/rewrite.h"

namespace whet::lowering {
namespace {

bool is_byte(const Expr& expr) {
  return expr->type == DType::I8 || expr->type == DType::U8;
}

Expr flipped(const Expr& value) {
  // Flipping the top bit is adding 128, which joins any other literal that is added.
  if (value->op == Op::Cast && is_byte(value->operands[0])) {
    const Expr& sum = value->operands[0];
    if (sum->op == Op::Add && sum->operands[1]->op == Op::Literal) {
      return cast(value->type, sum->operands[0] + flipped(sum->operands[1]));
    }
  }
  return value ^ cast(value->type, literal(DType::U8, top_bit_of_byte));
}

/// If the byte is another with its top bit flipped, that other.
std::optional<Expr> before_flip(const Expr& value) {
  if (!is_byte(value)) {
    return std::nullopt;
  }
  if (value->op == Op::Cast) {
    const std::optional<Expr> inner = before_flip(value->operands[0]);
    return inner ? std::optional(cast(value->type, *inner)) : std::nullopt;
  }
  const bool flips = value->op == Op::Xor && value->operands[1]->op == Op::Literal &&
                     std::abs(value->operands[1]->literal) == top_bit_of_byte;
  return flips ? std::optional(value->operands[0]) : std::nullopt;
}

Expr without_double_flip(const Expr& node) {
  const std::optional<Expr> once = node->op == Op::Xor ? before_flip(node) : std::nullopt;
  return once ? before_flip(*once).value_or(node) : node;
}

}  // namespace

void flip_signs(Nest& nest, const Interface& interface) {
  if (interface.flipped.empty()) {
    return;
  }
  if (interface.flipped.contains(nest.store.tensor)) {
    nest.result = flipped(nest.result);
  }
  nest.transform([&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) {
      if (node->op != Op::Load || !interface.flipped.contains(node->access.tensor)) {
        return without_double_flip(node);
      }
      Access access = node->access;
      if (access.fill) {
        access.fill = without_double_flip(flipped(*access.fill));
      }
      return flipped(load(node->type, std::move(access)));
    });
  });
}

}  // namespace whet::lowering
