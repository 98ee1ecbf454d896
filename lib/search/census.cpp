#include "census.h"

#include <algorithm>
#include <map>

#include "whet/support/arithmetic.h"
#include "whet/workload/evaluate.h"

namespace whet {
namespace {

using namespace ir;

/// Two units with a latency of four cycles could start so many operations while they wait for one.
constexpr double slots_per_wait = 8;

/// The vectors that an instruction reads.
std::vector<Value> operands_of(const Instruction& instruction) {
  const auto& action = instruction.action;
  if (const auto* compute = std::get_if<Compute>(&action)) {
    return compute->operands;
  }
  if (const auto* shuffle = std::get_if<Shuffle>(&action)) {
    return shuffle->sources;
  }
  if (const auto* dot = std::get_if<ir::Dot>(&action)) {
    return {dot->sum, dot->left, dot->right};
  }
  const auto* store = std::get_if<Store>(&action);
  return store != nullptr ? std::vector{store->value} : std::vector<Value>();
}

class Counter {
 public:
  Counter(const Function& function, const Resources& resources, std::span<const int64_t> sizes)
      : function_(function), resources_(resources), sizes_(sizes) {}

  std::optional<Census> run() && {
    count(function_.body, 1);
    return is_countable_ ? std::optional(census_) : std::nullopt;
  }

 private:
  double registers_of(Value value) const {
    const auto [element, lanes] = function_[value].type;
    return static_cast<double>(
        ceil_div(int64_t{lanes} * size_of(element), std::max(resources_.vector_bytes, 1)));
  }

  bool is_vector(Value value) const { return function_[value].type.lanes > 1; }

  std::optional<Word> value_of(Value value) const {
    const std::vector<Word>& constant = function_[value].constant;
    if (const auto found = known_.find(value); found != known_.end()) {
      return found->second;
    }
    return constant.size() == 1 ? std::optional(constant.front()) : std::nullopt;
  }

  /// Works out the scalars that follow from the sizes. A loop's first iteration stands for all.
  void follow(const Instruction& instruction) {
    const auto* load = std::get_if<Load>(&instruction.action);
    if (load != nullptr && load->address.argument == function_.signature.inputs - 1) {
      known_[instruction.result] = sizes_[load->address.bytes / sizeof(int64_t)];
    }
    if (const auto* loop = std::get_if<ir::Loop>(&instruction.action)) {
      known_[instruction.result] = value_of(loop->begin).value_or(0);
    }
    if (const auto* compute = std::get_if<Compute>(&instruction.action)) {
      std::vector<Word> words;
      for (const Value operand : compute->operands) {
        if (const std::optional<Word> word = value_of(operand)) {
          words.push_back(*word);
        }
      }
      if (words.size() == compute->operands.size()) {
        known_[instruction.result] = apply(compute->op, function_[instruction.result].type.element,
                                           function_[compute->operands[0]].type.element, words);
      }
    }
  }

  void count(const Block& block, double times) {
    for (const Instruction& instruction : block) {
      if (!sizes_.empty()) {
        follow(instruction);
      }
      std::visit([&](const auto& action) { count(action, instruction.result, times); },
                 instruction.action);
    }
  }

  void count(const Compute& compute, Value result, double times) {
    const Op op = compute.op;
    Work work = is_vector(result) || is_float(function_[result].type.element) ? Work::Arithmetic
                                                                              : Work::Scalars;
    if (op == Op::MulAdd) {
      work = Work::Products;
    } else if (op == Op::Div || op == Op::Rem || op == Op::Sqrt) {
      work = Work::Slow;
    }
    census_[work] += times * std::max(registers_of(result), registers_of(compute.operands.front()));
  }

  void count(const ir::Dot& /*dot*/, Value /*result*/, double times) {
    census_[Work::Products] += times;
  }

  /// A broadcast is done by its load, and parts of registers are joined or taken apart for free.
  void count(const Shuffle& shuffle, Value result, double times) {
    const int lanes = function_[shuffle.sources.front()].type.lanes;
    const auto sources = static_cast<double>(shuffle.sources.size());
    const bool is_broadcast = sources == 1 && lanes < std::ssize(shuffle.picks);
    const bool joins_registers = registers_of(result) >= sources && sources > 1;
    if (!is_broadcast && !joins_registers) {
      census_[Work::Shuffles] += times * std::max(sources - 1, 1.0);
    }
  }

  void count(const Load& load, Value result, double times) {
    count_access(Work::Loads, load.address, result, times);
  }

  void count(const Store& store, Value /*result*/, double times) {
    count_access(Work::Stores, store.address, store.value, times);
  }

  void count_access(Work work, const Address& address, Value value, double times) {
    census_[work] += times * registers_of(value);
    if (is_vector(address.index)) {
      census_[Work::Slow] += times * address.count;
    } else if (address.mask) {
      census_[Work::Slow] += times;
    }
  }

  void count(const If& branch, Value /*result*/, double times) {
    if (value_of(branch.condition) != 0) {
      count(branch.body, times);
    }
  }

  void count(const ir::Loop& loop, Value /*result*/, double times) {
    const std::optional<Word> begin = value_of(loop.begin);
    const std::optional<Word> end = value_of(loop.end);
    is_countable_ = is_countable_ && begin && end;
    if (!begin || !end || *end <= *begin) {
      return;
    }
    times *= static_cast<double>(*end - *begin);
    const double before = census_[Work::Products] + census_[Work::Arithmetic];
    count(loop.body, times);
    const double busy = census_[Work::Products] + census_[Work::Arithmetic] - before;
    census_[Work::Iterations] += times;
    census_[Work::Stalls] += std::max(0.0, (times * slots_per_wait * longest_chain(loop)) - busy);
    census_[Work::Spills] += times * std::max(0.0, most_live(loop) - resources_.vector_registers);
  }

  void count(const Parallel& /*team*/, Value /*result*/, double /*times*/) {
    is_countable_ = false;
  }
  void count(const Launch& /*grid*/, Value /*result*/, double /*times*/) { is_countable_ = false; }

  /// Prefetches, and the look-ups of bytes, which all candidates have alike.
  void count(const auto& /*other*/, Value /*result*/, double times) {
    census_[Work::Loads] += times;
  }

  /// Of slow operations that each wait for the last, from one iteration to the next.
  double longest_chain(const ir::Loop& loop) const {
    std::map<Value, double> depths;
    for (const ir::Loop::Carried& each : loop.carried) {
      depths[each.current] = 0;
    }
    double longest = 0;
    for (const Instruction& instruction : loop.body) {
      const auto* dot = std::get_if<ir::Dot>(&instruction.action);
      for (const Value operand : operands_of(instruction)) {
        if (const auto found = depths.find(operand); found != depths.end()) {
          const bool is_slow = dot != nullptr ? dot->intrinsic->call != Intrinsic::Call::Products
                                              : is_float(function_[operand].type.element);
          double& depth = depths[instruction.result];
          depth = std::max(depth, found->second + (is_slow ? 1 : 0));
          longest = std::max(longest, depth);
        }
      }
    }
    return longest;
  }

  /// The vectors that the body makes or carries, at its most crowded instruction. Those from
  /// outside can stay in memory.
  double most_live(const ir::Loop& loop) const {
    std::map<Value, size_t> last_uses;
    for (size_t place = 0; place < loop.body.size(); ++place) {
      for (const Value operand : operands_of(loop.body[place])) {
        last_uses[operand] = place;
      }
    }
    std::vector<double> changes(loop.body.size() + 1);
    const auto live_from = [&](Value value, size_t place) {
      if (const auto last = last_uses.find(value); last != last_uses.end() && is_vector(value)) {
        changes[place] += registers_of(value);
        changes[std::max(place, last->second)] -= registers_of(value);
        last_uses.erase(last);
      }
    };
    for (const ir::Loop::Carried& each : loop.carried) {
      last_uses[each.next] = loop.body.size();
      live_from(each.current, 0);
    }
    for (size_t place = 0; place < loop.body.size(); ++place) {
      live_from(loop.body[place].result, place);
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    return std::ranges::max(changes);
  }

  const Function& function_;
  const Resources& resources_;
  std::span<const int64_t> sizes_;
  std::map<Value, Word> known_;
  Census census_;
  bool is_countable_ = true;
};

}  // namespace

std::optional<Census> census_of(const ir::Function& function, const Resources& resources,
                                std::span<const int64_t> sizes) {
  return Counter(function, resources, sizes).run();
}

}  // namespace whet
