#include "results.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "whet/workload/rewrite.h"

namespace whet::lowering {
namespace {

/// So many vectors are finished as one. That many of i32 make one of bytes.
constexpr int vectors_joined = sizeof(int32_t);
/// A chain of fewer operations overlaps with the next one anyway. Empirical.
constexpr int shortest_long_chain = 12;

/// The conversion from an i32, after which a byte is made by tables and operations with literals.
std::optional<Expr> narrowing_of(const Expr& expr) {
  if (const std::optional<Expr> key = key_of_byte_table(expr)) {
    return narrowing_of(*key);
  }
  const auto is_literal = [](const Expr& operand) { return operand->op == Op::Literal; };
  if (expr->operands.empty() || size_of(expr->type) != 1 || expr->op == Op::Require ||
      !std::all_of(expr->operands.begin() + 1, expr->operands.end(), is_literal)) {
    return std::nullopt;
  }
  const Expr& operand = expr->operands[0];
  return is_conversion(expr->op) && operand->type == DType::I32 ? expr : narrowing_of(operand);
}

/// Puts the places in the order of memory, with the idle ones last. Returns where each one was.
std::vector<int> sort_places(Spread& places) {
  const Spread before = places;
  std::vector<int> lanes(places.deltas.size());
  std::iota(lanes.begin(), lanes.end(), 0);
  std::ranges::stable_sort(lanes, {}, [&](int lane) {
    return before.active[lane] ? before.deltas[lane] : std::numeric_limits<int64_t>::max();
  });
  for (size_t i = 0; i < lanes.size(); ++i) {
    places.deltas[i] = before.deltas[lanes[i]];
    places.active[i] = before.active[lanes[i]];
  }
  return lanes;
}

/// Whether the node's own operation needs to know which point it is at.
bool needs_point(const Expr& node) {
  return node->op == Op::Load || node->op == Op::Accumulator || node->op == Op::Position ||
         node->op == Op::Require ||
         (node->op == Op::Select && compares_position(node->operands[0]));
}

/// The operands of a result of floats, if a long chain lies between them and it.
std::vector<Expr> before_long_chain(const Expr& result) {
  std::vector<Expr> operands;
  int length = 0;
  replace(result, [&](const Expr& node) -> std::optional<Expr> {
    if (needs_point(node)) {
      return operands.emplace_back(node);
    }
    length += node->op == Op::Literal ? 0 : 1;
    return std::nullopt;
  });
  // Each operand takes a register for each point.
  const bool is_long =
      length >= shortest_long_chain * std::max<int64_t>(std::ssize(operands) / 2, 1);
  return is_long && result->type == DType::F32 ? operands : std::vector<Expr>();
}

std::vector<Expr> own_parts_of(const Expr& result, const Capabilities& capabilities) {
  if (const std::optional<Expr> narrowing = narrowing_of(result)) {
    return {(*narrowing)->operands[0]};
  }
  // Threads that run in step hide each other's latency.
  return capabilities.runs_in_lockstep ? std::vector<Expr>() : before_long_chain(result);
}

}  // namespace

Results::Results(const Context& context, const Nest& nest)
    : context_(context),
      nest_(nest),
      own_parts_(own_parts_of(nest.result, context.capabilities)),
      waiting_(own_parts_.size()) {}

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
      lanes.count() > 1 ? memory.locate(store.tensor, store.actual_offset(), lanes) : std::nullopt;
  const bool is_narrow = size_of(nest_.result->type) == 1;
  const bool transposes = own && is_scattered(*own) && (!is_narrow || own_parts_.empty());
  if (!own || (own_parts_.empty() && !transposes)) {
    memory.store(store.tensor, store.actual_offset(), lanes, point.value_of(nest_.result));
    return;
  }
  if (own->base != places_.base) {
    flush();
  }
  places_.base = own->base;
  if (transposes) {
    scattered_.push_back(
        {context_.builder.broadcast(point.value_of(nest_.result), lanes.count()), *own});
    return;
  }
  for (size_t part = 0; part < own_parts_.size(); ++part) {
    waiting_[part].push_back(
        context_.builder.broadcast(point.value_of(own_parts_[part]), lanes.count()));
  }
  places_.deltas.insert(places_.deltas.end(), own->deltas.begin(), own->deltas.end());
  places_.active.insert(places_.active.end(), own->active.begin(), own->active.end());
  const int most = vectors_joined * std::min(lanes.count(), memory.register_lanes(DType::I32));
  if (std::ssize(places_.deltas) >=
      (is_narrow ? std::min(most, memory.register_lanes(DType::I8)) : most)) {
    flush();
  }
}

void Results::flush() {
  store_joined();
  store_transposed();
}

void Results::store_transposed() {
  for (const auto& [value, places] : transposed(std::exchange(scattered_, {}), context_.builder)) {
    context_.memory.store(nest_.store.tensor, places, value);
  }
}

void Results::store_joined() {
  if (places_.deltas.empty()) {
    return;
  }
  std::vector<int> picks(places_.deltas.size());
  std::iota(picks.begin(), picks.end(), 0);
  picks.resize(std::bit_ceil(picks.size()), ir::Shuffle::any);
  const auto count = static_cast<int>(picks.size());
  ir::Builder& builder = context_.builder;
  // What remains of the result depends on no index, so any point will do.
  Point joined = context_.point(Lanes::scalar());
  for (size_t part = 0; part < own_parts_.size(); ++part) {
    joined.assume(own_parts_[part], builder.shuffle(std::exchange(waiting_[part], {}), picks));
  }
  // Bytes are put in order as soon as they are made, where LLVM merges that shuffle with its own.
  if (const std::optional<Expr> narrowing = narrowing_of(nest_.result)) {
    std::vector<int> order = sort_places(places_);
    order.resize(count, ir::Shuffle::any);
    joined.assume(*narrowing, builder.shuffle({joined.value_of(*narrowing)}, std::move(order)));
  }
  context_.memory.store(nest_.store.tensor, places_,
                        builder.broadcast(joined.value_of(nest_.result), count));
  places_ = {};
}

}  // namespace whet::lowering
