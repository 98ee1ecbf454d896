#include "point.h"

#include "whet/workload/rewrite.h"

namespace whet::lowering {

bool compares_position(const Expr& node) {
  return node->op == Op::Less && node->operands[0]->op == Op::Position;
}

ir::Value Point::value_of(const Expr& expr) {
  auto found = values_.find(expr.identity());
  if (found == values_.end()) {
    found = values_.emplace(expr.identity(), emit(expr)).first;
  }
  return found->second;
}

ir::Value Point::emit(const Expr& expr) {
  if (const std::optional<Expr> key = key_of_byte_table(expr)) {
    return look_up(expr, *key);
  }
  switch (expr->op) {
    case Op::Literal: return builder_.scalar(expr->type, expr->literal);
    case Op::Accumulator: return accumulator_.value();
    case Op::Load: return expr->access.is_gather() ? gather(expr->access) : load(expr->access);
    case Op::Position: return position_of(expr->position);
    default: break;
  }
  if (compares_position(expr) && expr->operands[1]->op == Op::Literal) {
    return is_below(expr->operands[0]->position, expr->operands[1]->literal);
  }
  if (expr->op == Op::Select && compares_position(expr->operands[0])) {
    // The alternative that the position rules out is not emitted.
    if (const std::optional<Word> holds = builder_.uniform(value_of(expr->operands[0]))) {
      return value_of(*holds == 1 ? expr->operands[1] : expr->operands[2]);
    }
  }
  std::vector<ir::Value> operands;
  operands.reserve(expr->operands.size());
  for (const Expr& operand : expr->operands) {
    operands.push_back(value_of(operand));
  }
  if (expr->op == Op::Require) {
    return require(operands[0], operands[1]);
  }
  return is_conversion(expr->op) ? builder_.convert(expr->op, expr->type, operands[0])
                                 : builder_.compute(expr->op, std::move(operands));
}

ir::Value Point::look_up(const Expr& read, const Expr& key) {
  // The table starts with the lowest key, which for a signed one takes flipping the sign bit.
  const ir::Value bits = builder_.convert(Op::Cast, DType::U8, value_of(key));
  const ir::Value place = builder_.compute_with(Op::Xor, bits, -min_of(key->type));
  return memory_.look_up(read->access.tensor, place);
}

/// As a Bound, which the frame may decide even if the position is not a constant. A Bound also has
/// a lower end, so both sides are moved until that always holds.
ir::Value Point::is_below(const Index& position, int64_t limit) {
  const int64_t least = frame_.resolve(position).bounds().min;
  return frame_.mask_of(frame_.restricted(Lanes(lanes_.vars), {position - least, limit - least}));
}

ir::Value Point::require(ir::Value condition, ir::Value value) {
  const ir::Value is_broken = builder_.logical_not(condition);
  builder_.fail(builder_.compute(Op::And, {is_broken, frame_.mask_of(lanes_)}));
  return value;
}

ir::Value Point::position_of(const Index& index) {
  return builder_.convert(Op::Cast, DType::I32, frame_.value_of(frame_.resolve(index), lanes_));
}

ir::Value Point::load(const Access& access) {
  if (!access.fill && !memory_.is_varying(access.tensor)) {
    return memory_.load(access.tensor, access.actual_offset(), lanes_, Inside::Perhaps);
  }
  // Lanes that do not matter may hold anything, so only being inside needs a test.
  Lanes unguarded = lanes_;
  unguarded.guard.reset();
  const Lanes inside = frame_.inside(std::move(unguarded), access);
  if (inside.is_empty() && access.fill) {
    return value_of(*access.fill);
  }
  const ir::Value element =
      memory_.load(access.tensor, access.actual_offset(), inside, Inside::Surely);
  if (!access.fill || (inside.active == lanes_.active && !inside.guard)) {
    return element;
  }
  const ir::Value mask = inside.active == lanes_.active ? *inside.guard : frame_.mask_of(inside);
  return builder_.compute(Op::Select, {mask, element, value_of(*access.fill)});
}

ir::Value Point::gather(const Access& access) {
  const auto clamped = [&](ir::Value value, int64_t low, const Index& high) {
    return builder_.compute(Op::Min,
                            {builder_.compute_with(Op::Max, value, low), position_of(high)});
  };
  const bool is_varying = memory_.is_varying(access.tensor);
  Lanes lanes = lanes_;

  // A row that all lanes share becomes a counter, so that an embedding is copied with plain loads.
  Index shared;
  std::optional<ir::Value> varying;
  const Sizes sizes = access.sizes();
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto& [index, extent, offset, size] = access.subscripts[i];
    const Index stride =
        Sizes(sizes.begin() + static_cast<int64_t>(i) + 1, sizes.end()).count().index();
    if (!offset) {
      shared = shared + (index * stride);
      lanes =
          is_varying ? frame_.restricted(std::move(lanes), Bound::of(access.subscripts[i])) : lanes;
      continue;
    }
    // The data is bounded first if the sum could wrap.
    const ir::Value data =
        index == 0 ? value_of(*offset) : clamped(value_of(*offset), -extent, extent);
    const ir::Value sum = builder_.compute(Op::Add, {position_of(index), data});
    ir::Value row = clamped(sum, 0, sizes[i].index() - 1);
    if (sizes[i].least() == 0) {
      row = builder_.compute_with(Op::Max, row, 0);
    }
    if (builder_.type_of(row).lanes == 1) {
      shared = shared + (Index(frame_.new_counter(extent, row)) * stride);
    } else {
      const ir::Value term = builder_.compute(Op::Mul, {row, position_of(stride)});
      varying = varying ? builder_.compute(Op::Add, {*varying, term}) : term;
    }
  }
  return varying ? memory_.gather(access.tensor,
                                  builder_.compute(Op::Add, {*varying, position_of(shared)}), lanes)
                 : memory_.load(access.tensor, shared, lanes,
                                is_varying ? Inside::Surely : Inside::Perhaps);
}

}  // namespace whet::lowering
