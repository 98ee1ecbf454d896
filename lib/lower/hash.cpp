// Every struct is taken apart by a structured binding, which stops compiling when a field is added.
#include "whet/lower/hash.h"

#include <type_traits>

namespace whet::ir {
namespace {

/// Writes a function as words from which it could be read back, so that no two give the same words.
class Encoder {
 public:
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(int64_t)};
  }

  template <typename... Fields>
  void add(const Fields&... fields) {
    (encode(fields), ...);
  }

 private:
  template <typename Number>
    requires std::is_integral_v<Number> || std::is_enum_v<Number>
  void encode(Number number) {
    words_.push_back(static_cast<int64_t>(number));
  }

  template <std::ranges::range List>
  void encode(const List& list) {
    add(list.size());
    for (const auto& element : list) {
      add(element);
    }
  }

  void encode(const std::optional<Value>& value) {
    add(value.has_value(), value.value_or(Value{}));
  }

  void encode(const Function& function) {
    const auto& [signature, values, body] = function;
    add(signature, values, body);
  }

  void encode(const Signature& signature) {
    const auto& [inputs, tables] = signature;
    add(inputs, tables);
  }

  void encode(const Definition& definition) {
    const auto& [type, constant] = definition;
    const auto& [element, lanes] = type;
    add(element, lanes, constant);
  }

  void encode(const Address& address) {
    const auto& [argument, bytes, index, count, mask, alignment] = address;
    add(argument, bytes, index, count, mask, alignment);
  }

  void encode(const Instruction& instruction) {
    const auto& [action, result] = instruction;
    add(action.index(), result);
    std::visit([this](const auto& each) { encode_action(each); }, action);
  }

  void encode(const Loop::Carried& carried) {
    const auto& [current, initial, next, final] = carried;
    add(current, initial, next, final);
  }

  void encode_action(const Compute& compute) {
    const auto& [op, operands] = compute;
    add(op, operands);
  }

  void encode_action(const Shuffle& shuffle) {
    const auto& [sources, picks] = shuffle;
    add(sources, picks);
  }

  void encode_action(const Dot& dot) {
    const auto& [intrinsic, sum, left, right] = dot;
    add(intrinsic->name, sum, left, right);
  }

  void encode_action(const Load& load) {
    const auto& [address] = load;
    add(address);
  }

  void encode_action(const LookUp& look_up) {
    const auto& [table, keys, is_constant] = look_up;
    add(table, keys, is_constant);
  }

  void encode_action(const Store& store) {
    const auto& [address, value] = store;
    add(address, value);
  }

  void encode_action(const Prefetch& prefetch) {
    const auto& [address] = prefetch;
    add(address);
  }

  void encode_action(const Fail& fail) {
    const auto& [condition] = fail;
    add(condition);
  }

  void encode_action(const Loop& loop) {
    const auto& [begin, end, wanted, carried, body, may_be_empty] = loop;
    add(begin, end, wanted, carried, body, may_be_empty);
  }

  void encode_action(const If& branch) {
    const auto& [condition, body] = branch;
    add(condition, body);
  }

  void encode_action(const Parallel& parallel) {
    const auto& [threads, thread, team_size, body] = parallel;
    add(threads, thread, team_size, body);
  }

  void encode_action(const Launch& launch) {
    const auto& [blocks, threads, shared_bytes, block, thread, body] = launch;
    add(blocks, threads, shared_bytes, block, thread, body);
  }

  void encode_action(const LoadFragment& load) {
    const auto& [row] = load;
    add(row);
  }

  void encode_action(const Exchange& exchange) {
    const auto& [value, distance] = exchange;
    add(value, distance);
  }

  void encode_action(const Copy& copy) {
    const auto& [to, from, element] = copy;
    add(to, from, element);
  }

  void encode_action(const Commit& /*commit*/) { static_assert(std::is_empty_v<Commit>); }

  void encode_action(const Barrier& barrier) {
    const auto& [pending] = barrier;
    add(pending);
  }

  std::vector<int64_t> words_;
};

}  // namespace

Hash hash_of(const Function& function) {
  Encoder encoder;
  encoder.add(function);
  return Hash::of(encoder.bytes());
}

}  // namespace whet::ir
