#include "point.h"

#include "whet/workload/rewrite.h"

namespace whet {

ir::Value Point::value_of(const Expr& expr) {
  auto found = values_.find(expr.identity());
  if (found == values_.end()) {
    found = values_.emplace(expr.identity(), emit(expr)).first;
  }
  return found->second;
}

ir::Value Point::emit(const Expr& expr) {
  if (const std::optional<Expr> key = key_of_byte_table(expr)) {
    const ir::Value bits = builder_.convert(Op::Cast, DType::U8, value_of(*key));
    const ir::Value sign = builder_.scalar(DType::U8, -min_of((*key)->type));
    return memory_.look_up(expr->access.tensor, builder_.compute(Op::Xor, {bits, sign}));
  }
  switch (expr->op) {
    case Op::Literal: return builder_.scalar(expr->type, expr->literal);
    case Op::Accumulator: return accumulator_.value();
    case Op::Load: return expr->access.is_gather() ? gather(expr->access) : load(expr->access);
    case Op::Position:
      return builder_.convert(Op::Cast, DType::I32,
                              frame_.value_of(frame_.resolve(expr->position), lanes_));
    default: break;
  }
  if (expr->op == Op::Less && expr->operands[0]->op == Op::Position &&
      expr->operands[1]->op == Op::Literal) {
    // Extents often decide this where the position itself is not a constant.
    const Index& index = expr->operands[0]->position;
    const int64_t least = frame_.resolve(index).bounds().min;
    return frame_.mask_of(
        frame_.restricted(Lanes(lanes_.vars), {index - least, expr->operands[1]->literal - least}));
  }
  if (expr->op == Op::Select && expr->operands[0]->op == Op::Less &&
      expr->operands[0]->operands[0]->op == Op::Position) {
    // The alternative that the position rules out is not emitted.
    if (const std::optional<Word> known = builder_.uniform(value_of(expr->operands[0]))) {
      return value_of(expr->operands[*known == 1 ? 1 : 2]);
    }
  }
  std::vector<ir::Value> operands;
  operands.reserve(expr->operands.size());
  for (const Expr& operand : expr->operands) {
    operands.push_back(value_of(operand));
  }
  if (expr->op == Op::Require) {
    const ir::Value broken =
        builder_.compute(Op::Xor, {operands[0], builder_.scalar(DType::Bool, 1)});
    builder_.fail(builder_.compute(Op::And, {broken, frame_.mask_of(lanes_)}));
    return operands[1];
  }
  return is_conversion(expr->op) ? builder_.convert(expr->op, expr->type, operands[0])
                                 : builder_.compute(expr->op, std::move(operands));
}

ir::Value Point::load(const Access& access) {
  if (!access.fill) {
    return memory_.load(access.tensor, access.offset(), lanes_, false);
  }
  Lanes inside = lanes_;
  inside.guard.reset();
  for (const Subscript& subscript : access.subscripts) {
    inside = frame_.restricted(std::move(inside), {subscript.index, subscript.extent});
  }
  if (inside.is_empty()) {
    return value_of(*access.fill);
  }
  const ir::Value element = memory_.load(access.tensor, access.offset(), inside, true);
  if (inside.active == lanes_.active && !inside.guard) {
    return element;
  }
  const ir::Value mask = inside.active == lanes_.active ? *inside.guard : frame_.mask_of(inside);
  return builder_.compute(Op::Select, {mask, element, value_of(*access.fill)});
}

ir::Value Point::gather(const Access& access) {
  const auto with = [&](Op op, ir::Value value, int64_t number) {
    return builder_.compute(op, {value, builder_.scalar(DType::I32, number)});
  };
  const auto position_of = [&](const Index& index) {
    return builder_.convert(Op::Cast, DType::I32, frame_.value_of(frame_.resolve(index), lanes_));
  };

  // A row that all lanes share becomes a counter, so that an embedding is copied with plain loads.
  Index shared;
  std::optional<ir::Value> varying;
  const Shape strides = dense_strides(access.shape());
  for (size_t i = 0; i < strides.size(); ++i) {
    const auto& [index, extent, offset] = access.subscripts[i];
    if (!offset) {
      shared = shared + (index * strides[i]);
      continue;
    }
    // The data is bounded first if the sum could wrap.
    const ir::Value data = index == 0
                               ? value_of(*offset)
                               : with(Op::Min, with(Op::Max, value_of(*offset), -extent), extent);
    const ir::Value sum = builder_.compute(Op::Add, {position_of(index), data});
    const ir::Value row = with(Op::Min, with(Op::Max, sum, 0), extent - 1);
    if (builder_.type_of(row).lanes == 1) {
      shared = shared + (Index(frame_.new_counter(extent, row)) * strides[i]);
    } else {
      const ir::Value term = with(Op::Mul, row, strides[i]);
      varying = varying ? builder_.compute(Op::Add, {*varying, term}) : term;
    }
  }
  return varying ? memory_.gather(access.tensor,
                                  builder_.compute(Op::Add, {*varying, position_of(shared)}))
                 : memory_.load(access.tensor, shared, lanes_, false);
}

}  // namespace whet
