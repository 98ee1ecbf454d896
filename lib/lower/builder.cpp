#include "builder.h"

#include <algorithm>
#include <numeric>

#include "whet/support/error.h"
#include "whet/workload/evaluate.h"

namespace whet::ir {
namespace {

// A key starts with its Op, or with one of these, which are no Op.
constexpr int64_t shuffle_tag = -1;
constexpr int64_t dot_tag = -2;

/// Factors only serve to prove alignments, which are no larger. It divides the range of every
/// integer type, so a multiple of it is still one after wrapping.
constexpr int64_t largest_factor = 128;

bool moves_no_lane(const std::vector<int>& picks) {
  for (int lane = 0; lane < std::ssize(picks); ++lane) {
    if (picks[lane] != lane && picks[lane] != Shuffle::any) {
      return false;
    }
  }
  return true;
}

}  // namespace

Builder::Builder(int inputs, size_t most_values)
    : function_{.signature = {.inputs = inputs}}, most_values_(most_values) {}

Function Builder::finish() && {
  function_.body = std::move(scopes_.front().block);
  return std::move(function_);
}

std::optional<Word> Builder::uniform(Value value) const {
  const std::vector<Word>& lanes = function_[value].constant;
  const bool same = !lanes.empty() && std::ranges::count(lanes, lanes[0]) == std::ssize(lanes);
  return same ? std::optional(lanes[0]) : std::nullopt;
}

Value Builder::constant(DType type, std::vector<Word> lanes) {
  const auto [place, is_new] = constants_.try_emplace({type, lanes});
  if (is_new) {
    const Type whole{type, static_cast<int>(lanes.size())};
    place->second = define(whole, 0, std::move(lanes));
  }
  return place->second;
}

Value Builder::compute(Op op, std::vector<Value> operands) {
  const DType type = type_of(operands.back()).element;
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool is_condition = op == Op::Select && i == 0;
    ensure(type_of(operands[i]).element == (is_condition ? DType::Bool : type),
           "an operation's operands differ in type");
  }
  std::vector<std::optional<Word>> known(operands.size());
  std::ranges::transform(operands, known.begin(), [&](Value value) { return uniform(value); });
  if (const std::optional<size_t> kept = deciding_operand(op, type, known)) {
    return broadcast(operands[*kept], widest_of(operands));
  }
  return lanewise(op, is_comparison(op) ? DType::Bool : type, std::move(operands));
}

Value Builder::compute_with(Op op, Value value, int64_t integer) {
  const DType type = type_of(value).element;
  return compute(op, {value, convert(Op::Cast, type, scalar(DType::I64, integer))});
}

Value Builder::convert(Op op, DType type, Value value) {
  return type_of(value).element == type ? value : lanewise(op, type, {value});
}

Value Builder::broadcast(Value value, int lanes) {
  if (type_of(value).lanes == lanes) {
    return value;
  }
  ensure(type_of(value).lanes == 1, "a vector is used with another number of lanes");
  return shuffle({value}, std::vector(lanes, 0));
}

Value Builder::shuffle(std::vector<Value> sources, std::vector<int> picks) {
  ensure(!sources.empty() && !picks.empty(), "a shuffle is empty");
  const Type source = type_of(sources.front());
  for (const Value each : sources) {
    ensure(type_of(each) == source, "a shuffle's sources differ in type");
  }
  for (const int pick : picks) {
    ensure(pick >= Shuffle::any && pick < source.lanes * std::ssize(sources),
           "a shuffle picks a lane that its sources lack");
  }
  const Type type{source.element, static_cast<int>(picks.size())};
  if (type == source && moves_no_lane(picks)) {
    return sources.front();
  }
  if (std::ranges::none_of(sources,
                           [&](Value value) { return function_[value].constant.empty(); })) {
    std::vector<Word> lanes;
    for (const int pick : picks) {
      const int place = std::max(pick, 0);
      lanes.push_back(function_[sources[place / source.lanes]].constant[place % source.lanes]);
    }
    return constant(type.element, std::move(lanes));
  }
  Key key{shuffle_tag, type.lanes};
  key.insert(key.end(), picks.begin(), picks.end());
  return pure(type, sources, std::move(key), Shuffle{sources, picks});
}

Value Builder::dot(const Intrinsic& intrinsic, Value sum, Value left, Value right) {
  if (!is_float(intrinsic.left) && (uniform(left) == 0 || uniform(right) == 0)) {
    return sum;
  }
  const Dot made{&intrinsic, sum, left, right};
  // What takes a warp must stay inside its launch, even if all its operands are constants.
  const size_t outermost = intrinsic.call == Intrinsic::Call::Warp ? 1 : 0;
  return pure(type_of(sum), std::array{sum, left, right}, {dot_tag}, made, outermost);
}

Value Builder::load(Type type, const Address& address) {
  ensure_fits(address, type.lanes);
  return load_once(type, address, Load{address});
}

Value Builder::look_up(DType type, const LookUp& action) {
  return append({type, type_of(action.keys).lanes}, action);
}

void Builder::store(const Address& address, Value value) {
  ensure_fits(address, type_of(value).lanes);
  ensure_visible(value);
  count_instruction();
  scopes_.back().block.push_back({Store{address, value}});
  scopes_.back().has_effects = true;
  std::erase_if(scopes_.back().loaded, [&](const auto& entry) {
    return std::get<Address>(entry.first).argument == address.argument;
  });
}

void Builder::prefetch(const Address& address) {
  count_instruction();
  scopes_.back().block.push_back({Prefetch{address}});
}

void Builder::fail(Value condition) {
  if (uniform(condition) != 0) {
    append_effect(Fail{condition});
  }
}

void Builder::loop(Value begin, Value end, std::span<Value> carried,
                   const std::function<void(Value)>& body, std::optional<Value> wanted) {
  repeat({begin, end, wanted}, carried, body);
}

void Builder::loop_if_any(Value begin, Value end, std::span<Value> carried,
                          const std::function<void(Value)>& body) {
  const bool is_known = uniform(begin) && uniform(end);
  if (!is_known || uniform(begin) < uniform(end)) {
    repeat({.begin = begin, .end = end, .may_be_empty = !is_known}, carried, body);
  }
}

void Builder::repeat(Loop made, std::span<Value> carried, const std::function<void(Value)>& body) {
  const size_t depth = scopes_.size();
  const Value counter = define(type_of(made.begin), depth);
  for (Value& value : carried) {
    made.carried.push_back({define(type_of(value), depth), value});
    value = made.carried.back().current;
  }
  Scope scope = enclose([&] { body(counter); });

  bool does_anything = scope.has_effects;
  for (size_t i = 0; i < carried.size(); ++i) {
    Loop::Carried& each = made.carried[i];
    ensure(type_of(carried[i]).element == type_of(each.current).element,
           "a loop changes the type of what it carries");
    each.next = broadcast(carried[i], type_of(each.current).lanes);
    does_anything = does_anything || each.next != each.current;
    carried[i] = each.next == each.current ? each.initial : each.next;
    if (made.may_be_empty) {
      each.final = define(type_of(each.current), depth - 1);
      carried[i] = each.next == each.current ? each.initial : each.final;
    }
    // The last iteration's value outlives the body.
    size_t& own_depth = depths_[static_cast<size_t>(carried[i])];
    own_depth = std::min(own_depth, depth - 1);
  }
  if (does_anything) {
    made.body = std::move(scope.block);
    append_effect(std::move(made), counter);
  }
}

void Builder::when(Value condition, const std::function<void()>& body) {
  ensure(type_of(condition) == Type{DType::Bool}, "a branch depends on something but one Bool");
  if (uniform(condition) == 1) {
    body();
  } else if (uniform(condition) != 0) {
    append_effect(If{condition, enclose(body).block});
  }
}

void Builder::when(Value condition, std::span<Value> carried, const std::function<void()>& body) {
  if (carried.empty() || uniform(condition)) {
    when(condition, body);
  } else {
    loop_if_any(scalar(DType::I32, 0), convert(Op::Cast, DType::I32, condition), carried,
                [&](Value) { body(); });
  }
}

void Builder::parallel(int threads, DType type, const std::function<void(Value, Value)>& body) {
  const Value thread = define({type}, scopes_.size());
  const Value team_size = define({type}, scopes_.size());
  append_effect(
      Parallel{threads, thread, team_size, enclose([&] { body(thread, team_size); }).block});
}

void Builder::launch(Launch shape, const std::function<void(Value, Value)>& body) {
  shape.block = define({}, scopes_.size());
  shape.thread = define({}, scopes_.size());
  shape.body = enclose([&] { body(shape.block, shape.thread); }).block;
  append_effect(std::move(shape));
}

Value Builder::load_fragment(Type type, const Address& row) {
  return load_once(type, row, LoadFragment{row});
}

Value Builder::exchange(Value value, int distance) {
  return append(type_of(value), Exchange{value, distance});
}

Value Builder::define(Type type, size_t depth, std::vector<Word> constant) {
  if (function_.values.size() == most_values_) {
    throw UserError("the code would have over {} instructions; unroll or partition less",
                    most_values_);
  }
  factors_.push_back(constant.size() == 1 ? std::gcd(constant[0] % largest_factor, largest_factor)
                                          : 1);
  function_.values.push_back({type, std::move(constant)});
  depths_.push_back(depth);
  return static_cast<Value>(function_.values.size() - 1);
}

Value Builder::pure(Type type, std::span<const Value> operands, Key key, Action action,
                    size_t depth) {
  for (const Value operand : operands) {
    ensure_visible(operand);
    depth = std::max(depth, depths_[static_cast<size_t>(operand)]);
    key.push_back(static_cast<int64_t>(operand));
  }
  Scope& scope = scopes_[depth];
  const auto [place, is_new] = scope.computed.try_emplace(std::move(key));
  if (is_new) {
    place->second = define(type, depth);
    scope.block.push_back({std::move(action), place->second});
  }
  return place->second;
}

Value Builder::append(Type type, Action action) {
  const Value result = define(type, scopes_.size() - 1);
  scopes_.back().block.push_back({std::move(action), result});
  return result;
}

Value Builder::load_once(Type type, const Address& address, Action action) {
  const auto [place, is_new] =
      scopes_.back().loaded.try_emplace({action.index(), address, type.element, type.lanes});
  if (is_new) {
    place->second = append(type, std::move(action));
  }
  return place->second;
}

int Builder::widest_of(std::span<const Value> operands) const {
  int lanes = 1;
  for (const Value operand : operands) {
    lanes = std::max(lanes, type_of(operand).lanes);
  }
  return lanes;
}

void Builder::ensure_visible(Value value) const {
  ensure(depths_[static_cast<size_t>(value)] < scopes_.size(),
         "a value is used outside the block that makes it");
}

void Builder::ensure_fits(const Address& address, int lanes) const {
  ensure(address.argument >= shared_memory && address.argument < signature().arguments(),
         "an address is in no argument");
  ensure(address.count >= 1 && address.count <= lanes, "an access has more elements than lanes");
  const Type index = type_of(address.index);
  ensure(!is_float(index.element) && (index.lanes == 1 || index.lanes == lanes),
         "an access has neither one index nor one for each lane");
  ensure(!address.mask || type_of(*address.mask) == Type{DType::Bool, lanes},
         "an access has no Bool for each lane as its mask");
  ensure_visible(address.index);
}

Value Builder::lanewise(Op op, DType type, std::vector<Value> operands) {
  const int lanes = widest_of(operands);
  for (Value& operand : operands) {
    operand = broadcast(operand, lanes);
  }
  if (std::ranges::any_of(operands,
                          [&](Value value) { return function_[value].constant.empty(); })) {
    const Value result =
        pure({type, lanes}, operands, {static_cast<int64_t>(op), static_cast<int64_t>(type)},
             Compute{op, operands});
    factors_[static_cast<size_t>(result)] =
        lanes == 1 && !is_float(type) ? factor_of(op, operands) : 1;
    return result;
  }
  std::vector<Word> results(lanes);
  std::vector<Word> words(operands.size());
  for (int lane = 0; lane < lanes; ++lane) {
    std::ranges::transform(operands, words.begin(),
                           [&](Value value) { return function_[value].constant[lane]; });
    results[lane] = apply(op, type, type_of(operands[0]).element, words);
  }
  return constant(type, std::move(results));
}

int64_t Builder::factor_of(Op op, std::span<const Value> operands) const {
  // The last two, since a Select has its condition before them.
  const std::span last = operands.last(std::min<size_t>(operands.size(), 2));
  const int64_t left = factor_of(last.front());
  const int64_t right = factor_of(last.back());
  switch (op) {
    case Op::Mul: return std::min(left * right, largest_factor);
    case Op::Add:
    case Op::Sub:
    case Op::Select: return std::min(left, right);
    default: return 1;
  }
}

void Builder::append_effect(Action action, Value result) {
  Scope& scope = scopes_.back();
  scope.block.push_back({std::move(action), result});
  scope.loaded.clear();
  scope.has_effects = true;
}

Builder::Scope Builder::enclose(const std::function<void()>& body) {
  scopes_.emplace_back();
  body();
  Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  return scope;
}

}  // namespace whet::ir
