// Each action is taken apart by a structured binding, which stops compiling when a field is added.
#include "whet/lower/print.h"

#include <cmath>
#include <type_traits>

#include <fmt/format.h>

#include "whet/support/text.h"

namespace whet::ir {
namespace {

/// A constant with more lanes than this gets a line of its own, unless they are all equal.
constexpr size_t most_inline_lanes = 4;
/// Fewer consecutive picks than this are no longer in a list than as a range.
constexpr int shortest_range = 3;

std::string text_of(Type type) {
  const auto& [element, lanes] = type;
  return lanes == 1 ? std::string(name_of(element)) : fmt::format("{}x{}", name_of(element), lanes);
}

std::string number_text(DType type, Word word) {
  if (type == DType::Bool) {
    return word != 0 ? "true" : "false";
  }
  if (!is_float(type)) {
    return fmt::to_string(word);
  }
  const float number = float_of(word, type);
  if (std::isnan(number)) {
    return fmt::format("nan:{:#x}", static_cast<uint32_t>(word));
  }
  return fmt::to_string(number);  // The shortest text that reads back to the same bits.
}

std::string lanes_text(DType type, const std::vector<Word>& lanes) {
  std::vector<std::string> numbers;
  for (const Word lane : lanes) {
    numbers.push_back(number_text(type, lane));
  }
  return join(numbers, ", ");
}

/// As "0..4, 9, _", where "_" is any lane.
std::string picks_text(const std::vector<int>& picks) {
  std::vector<std::string> parts;
  for (auto first = picks.begin(); first != picks.end();) {
    auto end = first + 1;
    while (end != picks.end() && *end == end[-1] + 1) {
      ++end;
    }
    if (*first != Shuffle::any && end - first >= shortest_range) {
      parts.push_back(fmt::format("{}..{}", *first, end[-1] + 1));
      first = end;
    } else {
      parts.push_back(*first == Shuffle::any ? "_" : fmt::to_string(*first));
      ++first;
    }
  }
  return join(parts, ", ");
}

std::vector<std::string> argument_names(const Signature& signature) {
  const auto& [inputs, tables] = signature;
  std::vector<std::string> names(signature.arguments());
  for (int input = 0; input < inputs; ++input) {
    names[input] = fmt::format("in{}", input);
  }
  names[signature.output()] = "output";
  names[signature.constants()] = "constants";
  names[signature.workspace()] = "workspace";
  for (int table = 0; table < tables; ++table) {
    names[signature.table(table)] = fmt::format("table{}", table);
  }
  return names;
}

class Printer {
 public:
  explicit Printer(const Function& function)
      : function_(function),
        arguments_(argument_names(function.signature)),
        names_(function.values.size()) {}

  std::string text() && {
    open("kernel({})", join(arguments_, ", "));
    print(function_.body);
    close();
    return join(long_constants_, "") + text_;
  }

 private:
  void print(const Block& block) {
    for (const Instruction& instruction : block) {
      std::visit([&](const auto& action) { print(action, instruction.result); },
                 instruction.action);
    }
  }

  void print(const Compute& compute, Value result) {
    const auto& [op, operands] = compute;
    assign(result, "{} {}", name_of(op), list(operands, type_of(result)));
  }

  void print(const Shuffle& shuffle, Value result) {
    const auto& [sources, picks] = shuffle;
    const bool has_one_lane = sources.size() == 1 && type_of(sources[0]).lanes == 1;
    if (has_one_lane && std::ranges::count(picks, 0) == std::ssize(picks)) {
      assign(result, "broadcast {}", use(sources[0]));
    } else {
      assign(result, "shuffle {} [{}]", list(sources, type_of(result)), picks_text(picks));
    }
  }

  void print(const Dot& dot, Value result) {
    const auto& [intrinsic, sum, left, right] = dot;
    assign(result, "dot {} {}", intrinsic->name, list({sum, left, right}, type_of(result)));
  }

  void print(const Load& load, Value result) {
    const auto& [address] = load;
    assign(result, "load {}", place(address, type_of(result).lanes));
  }

  void print(const LookUp& look_up, Value result) {
    const auto& [table, keys, is_constant] = look_up;
    const std::string key_text = use(keys);
    assign(result, "look_up {} in {}{}", key_text, is_constant ? "constant " : "", place(table));
  }

  void print(const Store& store, Value /*result*/) {
    const auto& [address, value] = store;
    const std::string stored = use(value);
    line("store {} to {}", stored, place(address, type_of(value).lanes));
  }

  void print(const Prefetch& prefetch, Value /*result*/) {
    const auto& [address] = prefetch;
    line("prefetch {}", place(address));
  }

  void print(const Fail& fail, Value /*result*/) {
    const auto& [condition] = fail;
    line("fail if {}", use(condition));
  }

  void print(const Loop& loop, Value counter) {
    const auto& [begin, end, wanted, carried, body, may_be_empty] = loop;
    const Type type = type_of(counter);
    open("for {} in {}..{}{}{}", define(counter), use(begin, type), use(end, type),
         wanted ? " where " + use(*wanted) : "", may_be_empty ? " if any" : "");
    for (const auto& [current, initial, next, final] : carried) {
      assign(current, "carried from {}", use(initial, type_of(current)));
    }
    print(body);
    for (const auto& [current, initial, next, final] : carried) {
      line("next {} = {}", use(current), use(next, type_of(current)));
    }
    close();
    for (const Loop::Carried& each : may_be_empty ? carried : std::vector<Loop::Carried>()) {
      assign(each.final, "last {}", use(each.current));
    }
  }

  void print(const If& branch, Value /*result*/) {
    const auto& [condition, body] = branch;
    open("if {}", use(condition));
    print(body);
    close();
  }

  void print(const Parallel& parallel, Value /*result*/) {
    const auto& [threads, thread, team_size, body] = parallel;
    open("parallel on {} threads", threads);
    assign(thread, "thread");
    assign(team_size, "team_size");
    print(body);
    close();
  }

  void print(const Launch& launch, Value /*result*/) {
    const auto& [blocks, threads, shared_bytes, block, thread, body] = launch;
    open("launch {} blocks of {} threads with {} shared bytes", blocks, threads, shared_bytes);
    assign(block, "block");
    assign(thread, "thread");
    print(body);
    close();
  }

  void print(const LoadFragment& load, Value result) {
    const auto& [row] = load;
    assign(result, "load_fragment {}", place(row));
  }

  void print(const Exchange& exchange, Value result) {
    const auto& [value, distance] = exchange;
    assign(result, "exchange {} distance {}", use(value), distance);
  }

  void print(const Copy& copy, Value /*result*/) {
    const auto& [to, from, element] = copy;
    const std::string source = place(from);
    line("copy {} {} to {}", name_of(element), source, place(to));
  }

  void print(const Commit& /*commit*/, Value /*result*/) {
    static_assert(std::is_empty_v<Commit>);
    line("commit");
  }

  void print(const Barrier& barrier, Value /*result*/) {
    const auto& [pending] = barrier;
    line("barrier{}", pending != 0 ? fmt::format(" pending {}", pending) : "");
  }

  /// Says nothing of the count if it is the `usual` one.
  std::string place(const Address& address, int usual = 1) {
    const auto& [argument, bytes, index, count, mask, alignment] = address;
    std::string text = argument == shared_memory ? "shared" : arguments_.at(argument);
    if (bytes != 0) {
      text = fmt::format("({} {} {})", text, bytes < 0 ? '-' : '+', std::abs(bytes));
    }
    text += fmt::format("[{}]", use(index));
    if (count != usual) {
      text += fmt::format(" count {}", count);
    }
    if (mask) {
      text += fmt::format(" mask {}", use(*mask));
    }
    if (alignment != 1) {
      text += fmt::format(" align {}", alignment);
    }
    return text;
  }

  Type type_of(Value value) const { return function_[value].type; }

  /// Gives a value the next number. Returns its name and its type.
  std::string define(Value value) {
    std::string& name = names_[static_cast<size_t>(value)];
    name = fmt::format("%{}", defined_++);
    return fmt::format("{}: {}", name, text_of(type_of(value)));
  }

  /// An operand. A number does not repeat the type that its line has `stated`. Long constants are
  /// numbered here, so a line must ask for them from left to right.
  std::string use(Value value, std::optional<Type> stated = std::nullopt) {
    const auto& [type, lanes] = function_[value];
    std::string& name = names_[static_cast<size_t>(value)];
    if (!name.empty()) {
      return name;
    }
    if (lanes.empty()) {
      return fmt::format("undefined:{}", static_cast<int>(value));
    }
    if (std::ranges::count(lanes, lanes[0]) == std::ssize(lanes)) {
      const std::string number = number_text(type.element, lanes[0]);
      return type == stated ? number : fmt::format("{}({})", text_of(type), number);
    }
    std::string whole = fmt::format("{}({})", text_of(type), lanes_text(type.element, lanes));
    if (lanes.size() <= most_inline_lanes) {
      return whole;
    }
    name = fmt::format("${}", long_constants_.size());
    long_constants_.push_back(fmt::format("{} = {}\n", name, whole));
    return name;
  }

  std::string list(const std::vector<Value>& operands, Type stated) {
    std::vector<std::string> texts;
    for (const Value operand : operands) {
      texts.push_back(use(operand, stated));
    }
    return join(texts, ", ");
  }

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_.append(2 * depth_, ' ');
    text_ += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  template <typename... Args>
  void assign(Value result, fmt::format_string<Args...> format, Args&&... args) {
    line("{} = {}", define(result), fmt::format(format, std::forward<Args>(args)...));
  }

  template <typename... Args>
  void open(fmt::format_string<Args...> format, Args&&... args) {
    line("{} {{", fmt::format(format, std::forward<Args>(args)...));
    ++depth_;
  }

  void close() {
    --depth_;
    line("}}");
  }

  const Function& function_;
  std::vector<std::string> arguments_;
  std::vector<std::string> names_;  ///< By Value; empty for one that has not appeared yet.
  std::vector<std::string> long_constants_;
  int defined_ = 0;
  size_t depth_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Function& function) {
  return Printer(function).text();
}

}  // namespace whet::ir
