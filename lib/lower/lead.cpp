// Each integer is known as an interval. A loop that stores to the output is run iteration by
// iteration. Any other is run once, with its counter as the interval of all its values.
#include "whet/lower/lead.h"

#include <array>
#include <climits>
#include <set>

#include "whet/support/cases.h"
#include "whet/workload/evaluate.h"

namespace whet::ir {
namespace {

/// Of instructions. They take about a tenth of a second.
constexpr int64_t most_steps = 10'000'000;

/// Beyond any address, and far from overflowing.
constexpr int64_t far = int64_t{1} << 40;
constexpr Interval unknown{-far, far};

bool is_exact(Interval range) {
  return range.min == range.max;
}

Interval hull(std::initializer_list<int64_t> values) {
  return {std::min(values), std::max(values)};
}

/// As if the type had no limits. No operand is unknown.
Interval unwrapped(Op op, Interval a, Interval b) {
  const bool is_by_positive = is_exact(b) && b.min > 0 && a.min >= 0;
  switch (op) {
    case Op::Cast: return a;
    case Op::Add: return {a.min + b.min, a.max + b.max};
    case Op::Sub: return {a.min - b.max, a.max - b.min};
    case Op::Mul: return hull({a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max});
    case Op::Min: return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case Op::Max: return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case Op::Div: return is_by_positive ? Interval{a.min / b.min, a.max / b.min} : unknown;
    case Op::Rem: return is_by_positive ? Interval{0, b.min - 1} : unknown;
    case Op::And: return is_by_positive ? Interval{0, b.min} : unknown;
    case Op::ShiftRight:
      return is_by_positive && b.min < CHAR_BIT * int{sizeof(int32_t)}
                 ? Interval{a.min >> b.min, a.max >> b.min}
                 : unknown;
    default: return unknown;
  }
}

class Follower {
 public:
  explicit Follower(const Function& function)
      : function_(function),
        ranges_(function.values.size(), unknown),
        leads_(function.signature.inputs) {
    for (size_t i = 0; i < ranges_.size(); ++i) {
      if (const auto& [type, words] = function.values[i]; words.size() == 1 && is_index(type)) {
        ranges_[i] = {std::clamp(words[0], -far, far), std::clamp(words[0], -far, far)};
      }
    }
  }

  std::vector<int64_t> run() && {
    follow(slice_of(function_.body));
    return steps_ > most_steps ? std::vector<int64_t>() : leads_;
  }

 private:
  static bool is_index(Type type) { return type.lanes == 1 && !is_float(type.element); }

  bool is_input(const Address& address) const {
    return address.argument >= 0 && address.argument < function_.signature.inputs;
  }

  bool is_output(const Instruction& instruction) const {
    const auto* store = std::get_if<Store>(&instruction.action);
    return store != nullptr && store->address.argument == function_.signature.output();
  }

  /// The accesses that matter, and what their addresses come from. It goes from the last to the
  /// first, so that each value's users are seen before it.
  Block slice_of(const Block& block) {
    Block slice;
    for (auto instruction = block.rbegin(); instruction != block.rend(); ++instruction) {
      if (std::optional<Instruction> kept = slice_of(*instruction)) {
        slice.push_back(*std::move(kept));
      }
    }
    std::ranges::reverse(slice);
    return slice;
  }

  std::optional<Instruction> slice_of(const Instruction& instruction) {
    const auto keep_if = [&](bool matters, const std::vector<Value>& needs, auto action) {
      if (!matters) {
        return std::optional<Instruction>();
      }
      needed_.insert(needs.begin(), needs.end());
      return std::optional(Instruction{std::move(action), instruction.result});
    };
    return match(
        instruction.action,
        [&](const Compute& compute) {
          return keep_if(needed_.contains(instruction.result), compute.operands, compute);
        },
        [&](const Load& load) {
          return keep_if(is_input(load.address), {load.address.index}, load);
        },
        [&](const LookUp& look_up) {
          return keep_if(is_input(look_up.table), {look_up.table.index}, Load{look_up.table});
        },
        [&](const Store& store) {
          return keep_if(is_output(instruction), {store.address.index}, store);
        },
        [&](const If& branch) {
          const If kept{branch.condition, slice_of(branch.body)};
          return keep_if(!kept.body.empty(), {branch.condition}, kept);
        },
        [&](const Loop& loop) {
          const Loop kept{.begin = loop.begin, .end = loop.end, .body = slice_of(loop.body)};
          return keep_if(!kept.body.empty(), {loop.begin, loop.end}, kept);
        },
        [](const auto&) { return std::optional<Instruction>(); });
  }

  Interval& range_of(Value value) { return ranges_[static_cast<size_t>(value)]; }

  void follow(const Block& block) {
    steps_ += std::ssize(block);
    for (const Instruction& instruction : block) {
      const Value result = instruction.result;
      match(
          instruction.action,
          [&](const Compute& compute) {
            range_of(result) = range_of(compute, function_[result].type);
          },
          [&](const Load& load) { read(load.address, function_[result].type); },
          [&](const Store& store) { write(store.address, function_[store.value].type); },
          [&](const If& branch) {
            if (range_of(branch.condition) != Interval{0, 0}) {
              follow(branch.body);
            }
          },
          [&](const Loop& loop) { repeat(loop, result); }, [](const auto&) {});
    }
  }

  Interval range_of(const Compute& compute, Type type) {
    const std::vector<Value>& operands = compute.operands;
    const Interval a = range_of(operands.front());
    const Interval b = range_of(operands.back());
    if (!is_index(type)) {
      return unknown;
    }
    if (compute.op == Op::Select) {
      const Interval if_true = range_of(operands[1]);
      return is_exact(a) ? (a.min != 0 ? if_true : b)
                         : hull({if_true.min, if_true.max, b.min, b.max});
    }
    const auto is_small = [](Interval range) {
      return range.min >= min_of(DType::I32) && range.max <= max_of(DType::I32);
    };
    if (operands.size() > 2 || !is_small(a) || !is_small(b)) {
      return unknown;
    }
    Interval range = unwrapped(compute.op, a, b);
    if (is_exact(a) && is_exact(b)) {
      const std::array words{a.min, b.min};
      range.min = range.max = apply(compute.op, type.element, function_[operands[0]].type.element,
                                    std::span(words).first(operands.size()));
    }
    const bool fits = range.min >= min_of(type.element) && range.max <= max_of(type.element);
    return fits && is_small(range) ? range : unknown;
  }

  void read(const Address& address, Type type) {
    const int64_t first = address.bytes + (range_of(address.index).min * size_of(type.element));
    int64_t& lead = leads_[address.argument];
    lead = std::max(lead, written_ - std::max<int64_t>(first, 0));
  }

  void write(const Address& address, Type type) {
    const int64_t elements = range_of(address.index).max + address.count;
    written_ = std::max(written_, address.bytes + (elements * size_of(type.element)));
  }

  void repeat(const Loop& loop, Value counter) {
    const Interval begin = range_of(loop.begin);
    const Interval end = range_of(loop.end);
    const bool writes = any_of(loop.body, [&](const Instruction& any) { return is_output(any); });
    if (writes && is_exact(begin) && is_exact(end)) {
      for (int64_t i = begin.min; i < end.min && steps_ <= most_steps; ++i) {
        range_of(counter) = {i, i};
        follow(loop.body);
      }
      return;
    }
    range_of(counter) = {begin.min, std::max(begin.min, end.max - 1)};
    // In a second round, every load comes after every store.
    for (int round = 0; round < (writes ? 2 : 1) && steps_ <= most_steps; ++round) {
      follow(loop.body);
    }
  }

  const Function& function_;
  std::set<Value> needed_;
  std::vector<Interval> ranges_;  ///< By Value.
  int64_t steps_ = 0;
  int64_t written_ = 0;  ///< The end of the highest store so far.
  std::vector<int64_t> leads_;
};

}  // namespace

std::vector<int64_t> leads_of(const Function& function) {
  const bool has_threads = any_of(function.body, [](const Instruction& instruction) {
    return std::holds_alternative<Parallel>(instruction.action) ||
           std::holds_alternative<Launch>(instruction.action);
  });
  return has_threads ? std::vector<int64_t>() : Follower(function).run();
}

}  // namespace whet::ir
