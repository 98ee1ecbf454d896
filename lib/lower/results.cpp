#include "results.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "point.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

std::optional<Expr> before_narrowing(const Expr& expr) {
  if (const std::optional<Expr> key = key_of_byte_table(expr)) {
    return before_narrowing(*key);
  }
  const auto is_literal = [](const Expr& operand) { return operand->op == Op::Literal; };
  if (expr->operands.empty() || size_of(expr->type) != 1 || expr->op == Op::Require ||
      !std::all_of(expr->operands.begin() + 1, expr->operands.end(), is_literal)) {
    return std::nullopt;
  }
  const Expr& operand = expr->operands[0];
  return is_conversion(expr->op) && operand->type == DType::I32 ? operand
                                                                : before_narrowing(operand);
}

}  // namespace

Results::Results(Frame& frame, Memory& memory, const Nest& nest, int vector_bytes)
    : frame_(frame),
      memory_(memory),
      nest_(nest),
      vector_bytes_(vector_bytes),
      wide_(before_narrowing(nest.result)) {}

void Results::add(Lanes lanes, std::optional<ir::Value> accumulator) {
  if (const Loop* shared = nest_.shared_reduction()) {
    lanes = frame_.restricted(std::move(lanes), {shared->var, 1});  // One thread stores for all.
  }
  Point point(frame_, memory_, lanes);
  if (accumulator) {
    point.assume_accumulator(*accumulator);
  }
  const TensorId tensor = nest_.store.tensor;
  const bool can_wait = wide_ && lanes.count() > 1;
  const std::optional<Spread> own =
      can_wait ? memory_.locate(tensor, nest_.store.offset(), lanes) : std::nullopt;
  if (!own) {
    memory_.store(tensor, nest_.store.offset(), lanes, point.value_of(nest_.result));
    return;
  }
  if (own->base != places_.base) {
    flush();
  }
  waiting_.push_back(frame_.builder().broadcast(point.value_of(*wide_), lanes.count()));
  places_.base = own->base;
  places_.deltas.insert(places_.deltas.end(), own->deltas.begin(), own->deltas.end());
  places_.active.insert(places_.active.end(), own->active.begin(), own->active.end());
  if (std::ssize(places_.deltas) >= std::min(vector_bytes_, 4 * lanes.count())) {
    flush();
  }
}

void Results::flush() {
  if (waiting_.empty()) {
    return;
  }
  std::vector<int> picks(places_.deltas.size());
  std::iota(picks.begin(), picks.end(), 0);
  picks.resize(std::bit_ceil(picks.size()), ir::Shuffle::any);
  const auto count = static_cast<int>(picks.size());
  ir::Builder& builder = frame_.builder();
  Point joined(frame_, memory_, Lanes({}));
  joined.assume(*wide_, builder.shuffle(std::move(waiting_), std::move(picks)));
  memory_.store(nest_.store.tensor, places_,
                builder.broadcast(joined.value_of(nest_.result), count));
  waiting_ = {};
  places_ = {};
}

}  // namespace whet
