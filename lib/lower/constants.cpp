#include "constants.h"

#include "whet/lower/lower.h"
#include "whet/support/error.h"
#include "whet/workload/evaluate.h"

namespace whet::lowering {
namespace {

// Tiles that overshoot make a table longer than its sources, but those of a sane trace do not make
// it longer than this multiple of all the constants, plus an allowance for small ones.
constexpr int64_t most_table_growth = 32;
constexpr int64_t table_allowance = int64_t{1} << 20;

}  // namespace

Constants::Constants(Schedule& schedule, std::span<const Tensor> parameters,
                     const Deadline& deadline)
    : schedule_(schedule), deadline_(deadline) {
  for (size_t i = 0; i < schedule.buffers.size(); ++i) {
    if (const auto& derive = schedule.buffers[i].derive) {
      values_.emplace(static_cast<TensorId>(i),
                      derive([&](TensorId id) -> const Tensor& { return (*this)[id]; }, deadline_));
    } else if (schedule.buffers[i].kind == Buffer::Kind::Constant) {
      ensure(!parameters.empty(), "a constant has no value");
      values_.emplace(static_cast<TensorId>(i), parameters.front());
      parameters = parameters.subspan(1);
    }
  }
}

Tensor Constants::tabulate(const Expr& expr, std::span<const Var> vars,
                           std::span<const Var> summed) const {
  int64_t limit = table_allowance;
  for (const auto& [id, tensor] : values_) {
    limit += most_table_growth * tensor.size();
  }
  if (element_count(extents_of(vars)) > limit / element_count(extents_of(summed))) {
    throw UserError("a table of constants would be over the limit of {} elements", limit);
  }
  return evaluate(
      stage_over(expr, vars, summed), [&](TensorId id) -> const Tensor& { return (*this)[id]; },
      deadline_);
}

Expr Constants::look_up(const Tensor& table, std::span<const Var> vars) {
  if (is_uniform(table)) {
    return literal_word(table.dtype(), table.word(0));
  }
  const Index offset = flatten({vars.begin(), vars.end()}, extents_of(vars));
  return load(table.dtype(), {add(table), {{offset, table.size()}}});
}

std::vector<Expr> Constants::hide(const std::vector<Word>& words) {
  const int64_t count = std::ssize(words);
  const TensorId table = add(Tensor::of_words({DType::I32, {count}}, words));
  schedule_[table].kind = Buffer::Kind::Scratch;
  std::vector<Expr> loads;
  for (int64_t i = 0; i < count; ++i) {
    loads.push_back(load(DType::I32, {table, {{i, count}}}));
  }
  return loads;
}

TensorId Constants::add(const Tensor& tensor) {
  const auto id = static_cast<TensorId>(schedule_.buffers.size());
  schedule_.buffers.push_back({"table", tensor.type(), Buffer::Kind::Constant});
  values_.emplace(id, tensor);
  return id;
}

}  // namespace whet::lowering
