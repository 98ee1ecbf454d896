#include "terms.h"

#include "loops.h"
#include "passes/complete_dot.h"

namespace whet::lowering {

ir::Value Terms::add_to(ir::Value sum) {
  if (const Dot* dot = nest_.dot()) {
    return add_dot(sum, *dot);
  }
  return add_expression(sum, std::get<Expr>(nest_.reduction->term));
}

ir::Value Terms::add_expression(ir::Value sum, const Expr& term) {
  // Lanes past the end of the reduction must keep their sums. Those past the end of the result may
  // take anything, since they are never stored.
  const Lanes counted = context_.frame.restricted(tile_.accumulator_lanes, tile_.reduction_bounds);
  const Lanes needed = context_.frame.restricted(counted, tile_.result_bounds);
  if (needed.is_empty()) {
    return sum;
  }
  Point point = context_.point(needed);
  const Reducer reducer = nest_.reduction->reducer;
  const ir::Value next =
      reducer == Reducer::Sum && term->op == Op::Mul
          ? add_product(sum, term, point)
          : context_.builder.compute(op_of(reducer), {sum, point.value_of(term)});
  return context_.builder.compute(Op::Select, {context_.frame.mask_of(counted), next, sum});
}

ir::Value Terms::add_product(ir::Value sum, const Expr& product, Point& point) {
  ir::Builder& builder = context_.builder;
  const ir::Value left = point.value_of(product->operands[0]);
  if (builder.uniform(left) == 0 && zeros_.make_zero_products()) {
    return sum;  // As in padding.
  }
  const ir::Value right = point.value_of(product->operands[1]);
  if (product->type == DType::F32) {
    return builder.compute(Op::MulAdd, {left, right, sum});
  }
  return builder.compute(Op::Add, {sum, point.value_of(product)});
}

ir::Value Terms::add_dot(ir::Value sum, const Dot& dot) {
  const Lanes all(vars_of(loops_where(nest_.loops, &Loop::is_lanes)));
  // The threads of a warp must all take part, whichever of their lanes exist.
  if (!fragments_ && context_.frame.restricted(all, nest_.bounds).is_empty()) {
    return sum;
  }
  const ir::Value left = dot_operand(dot, 0, all.vars);
  const ir::Value right = dot_operand(dot, 1, all.vars);
  return context_.builder.dot(*dot.intrinsic, sum, left, right);
}

/// `vars` are those of all the instruction's lanes and its group.
ir::Value Terms::dot_operand(const Dot& dot, size_t which, std::vector<Var> vars) {
  // An operand that was zeroed past the end of the reduction is needed there, for those zeros.
  std::vector<Bound> bounds =
      is_zeroed(dot, which, context_.schedule) ? tile_.result_bounds : nest_.bounds;
  if (dot.intrinsic->rows > 1) {
    // The lanes are rows by columns. The left operand has only the rows, the right the columns.
    const Var lacking = which == 0 ? vars[1] : vars[0];
    std::erase(vars, lacking);
    std::erase_if(bounds, [&](const Bound& bound) { return bound.index.uses(lacking.id); });
  }
  if (fragments_) {
    return fragments_->operand(which, bounds);
  }
  const Lanes lanes = context_.frame.restricted(Lanes(std::move(vars)), bounds);
  return context_.builder.broadcast(context_.point(lanes).value_of(dot.operands[which]),
                                    lanes.count());
}

}  // namespace whet::lowering
