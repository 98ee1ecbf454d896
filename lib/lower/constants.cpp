#include "constants.h"

#include <algorithm>

#include "whet/support/error.h"
#include "whet/workload/evaluate.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

bool is_uniform(const Tensor& tensor) {
  const std::string_view bytes = tensor.bytes();
  const size_t size = size_of(tensor.dtype());
  return !bytes.empty() && bytes.substr(size) == bytes.substr(0, bytes.size() - size);
}

}  // namespace

Constants::Constants(Schedule& schedule, std::span<const Tensor> parameters) : schedule_(schedule) {
  for (size_t i = 0; i < schedule.buffers.size(); ++i) {
    if (const auto& derive = schedule.buffers[i].derive) {
      values_.emplace(static_cast<TensorId>(i),
                      derive([&](TensorId id) -> const Tensor& { return (*this)[id]; }));
    } else if (schedule.buffers[i].kind == Buffer::Kind::Constant) {
      ensure(!parameters.empty(), "a constant has no value");
      values_.emplace(static_cast<TensorId>(i), parameters.front());
      parameters = parameters.subspan(1);
    }
  }
}

Tensor Constants::tabulate(const Expr& expr, std::span<const Var> vars,
                           std::span<const Var> summed) const {
  // Tiles that overshoot make a table longer than its sources, but a sane one not by this much.
  int64_t limit = int64_t{1} << 20;
  for (const auto& [id, tensor] : values_) {
    limit += 32 * tensor.size();
  }
  if (element_count(extents_of(vars)) > limit / element_count(extents_of(summed))) {
    throw UserError("a table of constants would be over the limit of {} elements", limit);
  }
  return evaluate(stage_over(expr, vars, summed),
                  [&](TensorId id) -> const Tensor& { return (*this)[id]; });
}

Expr Constants::look_up(const Tensor& table, std::span<const Var> vars) {
  if (is_uniform(table)) {
    return literal_word(table.dtype(), table.word(0));
  }
  const Index offset = flatten({vars.begin(), vars.end()}, extents_of(vars));
  return load(table.dtype(), {add(table), {{offset, table.size()}}});
}

TensorId Constants::add(const Tensor& tensor) {
  const auto id = static_cast<TensorId>(schedule_.buffers.size());
  schedule_.buffers.push_back({"table", tensor.type(), Buffer::Kind::Constant});
  values_.emplace(id, tensor);
  return id;
}

std::vector<Var> vars_used(std::span<const Expr> expressions, std::span<const Loop> loops) {
  Indices indices;
  for (const Expr& expr : expressions) {
    std::ranges::copy(indices_in(expr), std::back_inserter(indices));
  }
  std::vector<Var> used;
  for (const Loop& loop : loops) {
    if (std::ranges::any_of(indices, [&](const Index& index) { return index.uses(loop.var.id); })) {
      used.push_back(loop.var);
    }
  }
  return used;
}

Expr fold_uniform(const Expr& expr, const Constants& constants) {
  return rewrite(expr, [&](const Expr& node) {
    const bool is_plain =
        node->op == Op::Load && !node->access.fill && constants.schedule().is_constant(node);
    if (!is_plain || !is_uniform(constants[node->access.tensor])) {
      return node;
    }
    return literal_word(node->type, constants[node->access.tensor].word(0));
  });
}

}  // namespace whet
