#include "offsets.h"

#include <algorithm>

#include "axes.h"
#include "whet/workload/rewrite.h"

namespace whet::alternatives {
namespace {

std::vector<Expr> loads_of(const Stage& stage, TensorId tensor) {
  std::vector<Expr> reads = loads_in(stage.body);
  std::erase_if(reads, [&](const Expr& read) { return read->access.tensor != tensor; });
  return reads;
}

/// The last stage, if it is the only reader of the sums and takes each of them once. Or else a new
/// one, which copies them.
Stage& epilogue_of(Stages& stages, TensorId& sums, Draft& draft) {
  const auto writer = std::ranges::find(stages, sums, &NamedStage::tensor);
  Stage& last = stages.back().stage;
  if (writer + 2 == stages.end() && loads_of(last, sums).size() == 1 &&
      invert_access(last, sums, 0)) {
    return last;
  }
  const TensorId result = std::exchange(sums, draft.new_tensor());
  writer->tensor = sums;
  const Shape& shape = writer->stage.shape;
  const Stage copy{shape, {}, Reducer::Sum, element_of(*writer, axes_over(shape))};
  return stages.insert(writer + 1, {result, copy})->stage;
}

/// The sum of `read` and a constant, if nothing else uses `read`.
std::optional<Expr> biased(const Stage& stage, const Expr& read, const Draft& draft) {
  std::vector<Expr> users = post_order(stage.body);
  std::erase_if(users, [&](const Expr& node) {
    return std::ranges::count(children(node), read.identity(), &Expr::identity) == 0;
  });
  const bool has_bias =
      users.size() == 1 && users[0]->op == Op::Add && draft.is_constant(users[0]->operands[1]);
  return has_bias ? std::optional(users[0]) : std::nullopt;
}

bool varies_along(const Tensor& table, size_t axis) {
  const int64_t stride = dense_strides(table.shape())[axis];
  for (int64_t i = 0, size = table.size(); i < size; ++i) {
    if (i / stride % table.shape()[axis] != 0 && table.word(i) != table.word(i - stride)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool add_offsets(Stages& stages, TensorId sums, const Tensor& offsets, int64_t most_bytes,
                 Draft& draft) {
  if (offsets.bytes().find_first_not_of('\0') == std::string_view::npos) {
    return true;
  }
  Stage& epilogue = epilogue_of(stages, sums, draft);
  const int64_t columns = offsets.shape().empty() ? 1 : offsets.shape().back();
  epilogue = split_until_affine(epilogue, [&](const Stage& stage) {
    return Indices{loads_of(stage, sums).front()->access.offset() % columns};
  });
  const Expr read = loads_of(epilogue, sums).front();
  const std::optional<Expr> with_bias = biased(epilogue, read, draft);
  const Expr offset = renamed(read, {{sums, draft.add_constant(offsets)}});
  const Expr added = with_bias ? (*with_bias)->operands[1] + offset : offset;

  // Unless padding shows in it, the table needs only the axis of the filters.
  const Tensor whole = draft.evaluate({epilogue.shape, {}, Reducer::Sum, added});
  std::vector<Var> axes = epilogue.axes();
  std::erase_if(axes, [&](Var axis) { return !varies_along(whole, static_cast<size_t>(axis.id)); });
  const Expr needed = substitute(
      added, [&](Var var) { return std::ranges::count(axes, var) > 0 ? Index(var) : Index(); });
  const Stage table = stage_over(needed, axes);
  const NamedStage constant{draft.add_constant(draft.evaluate(table)), table};
  epilogue.body = replace(epilogue.body, with_bias.value_or(read),
                          read + element_of(constant, {axes.begin(), axes.end()}));
  return table.type().bytes() <= most_bytes;
}

}  // namespace whet::alternatives
