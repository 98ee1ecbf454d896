#include "results.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "whet/workload/rewrite.h"

namespace whet::lowering {
namespace {

/// So many vectors of i32 become one of bytes.
constexpr int vectors_per_pack = sizeof(int32_t);

/// The i32 from which a byte is made by conversions, tables and operations with literals alone.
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

Results::Results(const Context& context, const Nest& nest)
    : context_(context), nest_(nest), wide_(before_narrowing(nest.result)) {}

void Results::add(Lanes lanes, std::optional<ir::Value> accumulator) {
  if (const Loop* shared = nest_.shared_reduction()) {
    // All the threads that share the reduction have its result, and the first stores it.
    lanes = context_.frame.restricted(std::move(lanes), {shared->var, 1});
  }
  Point point = context_.point(lanes);
  if (accumulator) {
    point.assume_accumulator(*accumulator);
  }
  Memory& memory = context_.memory;
  const Access& store = nest_.store;
  const std::optional<Spread> own =
      lanes.count() > 1 ? memory.locate(store.tensor, store.offset(), lanes) : std::nullopt;
  if (!own || (!wide_ && !is_scattered(*own))) {
    memory.store(store.tensor, store.offset(), lanes, point.value_of(nest_.result));
    return;
  }
  if (own->base != places_.base) {
    flush();
  }
  places_.base = own->base;
  if (!wide_) {
    scattered_.push_back(
        {context_.builder.broadcast(point.value_of(nest_.result), lanes.count()), *own});
    return;
  }
  waiting_.push_back(context_.builder.broadcast(point.value_of(*wide_), lanes.count()));
  places_.deltas.insert(places_.deltas.end(), own->deltas.begin(), own->deltas.end());
  places_.active.insert(places_.active.end(), own->active.begin(), own->active.end());
  const int full = std::min(memory.register_lanes(DType::I8), vectors_per_pack * lanes.count());
  if (std::ssize(places_.deltas) >= full) {
    flush();
  }
}

void Results::flush() {
  store_narrowed();
  store_transposed();
}

void Results::store_transposed() {
  for (const auto& [value, places] : transposed(std::exchange(scattered_, {}), context_.builder)) {
    context_.memory.store(nest_.store.tensor, places, value);
  }
}

void Results::store_narrowed() {
  if (waiting_.empty()) {
    return;
  }
  std::vector<int> picks(places_.deltas.size());
  std::iota(picks.begin(), picks.end(), 0);
  picks.resize(std::bit_ceil(picks.size()), ir::Shuffle::any);
  const auto count = static_cast<int>(picks.size());
  ir::Builder& builder = context_.builder;
  // What remains of the result depends on no index, so any point will do.
  Point joined = context_.point(Lanes::scalar());
  joined.assume(*wide_, builder.shuffle(std::move(waiting_), std::move(picks)));
  context_.memory.store(nest_.store.tensor, places_,
                        builder.broadcast(joined.value_of(nest_.result), count));
  waiting_ = {};
  places_ = {};
}

}  // namespace whet::lowering
