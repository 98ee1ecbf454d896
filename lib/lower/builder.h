#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "whet/lower/ir.h"

namespace whet::ir {

/// Builds a function that needs no optimizing: constants are folded, nothing is computed twice,
/// and arithmetic goes outside every loop that it does not depend on. A request that would make
/// it malformed, in types, lanes or scopes, is an InternalError.
class Builder {
 public:
  /// Throws UserError once there are over `most_values`.
  Builder(int inputs, size_t most_values);
  Function finish() &&;

  const Signature& signature() const { return function_.signature; }
  /// Returns the new argument.
  int add_table() { return function_.signature.table(function_.signature.tables++); }

  Type type_of(Value value) const { return function_[value].type; }
  /// The value of every lane, if that is a constant.
  std::optional<Word> uniform(Value value) const;

  /// How many blocks are around the one that makes the value.
  size_t depth_of(Value value) const { return depths_[static_cast<size_t>(value)]; }

  /// A power of two that an integer scalar is known to be a multiple of.
  int64_t factor_of(Value value) const { return factors_[static_cast<size_t>(value)]; }

  Value constant(DType type, std::vector<Word> lanes);
  Value scalar(DType type, Word word) { return constant(type, {word}); }
  Value boolean(bool truth) { return scalar(DType::Bool, truth ? 1 : 0); }
  /// Scalars among the operands are broadcast, also where the result is just one of them.
  Value compute(Op op, std::vector<Value> operands);
  /// With a second operand that is `integer`, cast to the type of the first.
  Value compute_with(Op op, Value value, int64_t integer);
  Value logical_not(Value value) { return compute(Op::Xor, {value, boolean(true)}); }
  Value convert(Op op, DType type, Value value);
  Value broadcast(Value value, int lanes);
  Value shuffle(std::vector<Value> sources, std::vector<int> picks);
  Value dot(const Intrinsic& intrinsic, Value sum, Value left, Value right);

  Value load(Type type, const Address& address);
  Value look_up(DType type, const LookUp& action);
  void store(const Address& address, Value value);
  void prefetch(const Address& address);
  void fail(Value condition);

  /// `body` gets the counter. It finds this iteration's values in `carried`, and leaves the next's.
  void loop(Value begin, Value end, std::span<Value> carried,
            const std::function<void(Value)>& body, std::optional<Value> wanted = std::nullopt);
  /// The same for a loop that may have no iteration.
  void loop_if_any(Value begin, Value end, std::span<Value> carried,
                   const std::function<void(Value)>& body);
  void when(Value condition, const std::function<void()>& body);
  /// The same for a body that may replace the values in `carried`.
  void when(Value condition, std::span<Value> carried, const std::function<void()>& body);
  /// `body` gets the thread's number and the team's size.
  void parallel(int threads, DType type, const std::function<void(Value, Value)>& body);

  /// `body` gets the block's number and the thread's. `shape` has the sizes.
  void launch(Launch shape, const std::function<void(Value, Value)>& body);
  Value load_fragment(Type type, const Address& row);
  Value exchange(Value value, int distance);
  void copy(const Copy& copy) { append_effect(copy); }
  void commit() { append_effect(Commit{}); }
  void barrier(int pending = 0) { append_effect(Barrier{pending}); }

 private:
  using Action = decltype(Instruction::action);
  /// Equal for computations that give equal values.
  using Key = std::vector<int64_t>;
  /// The same for loads: the kind of action, the address, the element type and the lanes.
  using LoadKey = std::tuple<size_t, Address, DType, int>;

  struct Scope {
    Block block;
    std::map<Key, Value> computed;
    std::map<LoadKey, Value> loaded;  ///< Since the last store.
    bool has_effects = false;
  };

  Value define(Type type, size_t depth, std::vector<Word> constant = {});
  /// Makes an instruction without a result count toward `most_values` like any other.
  void count_instruction() { define({}, 0); }
  /// Goes as far out as its operands and `depth` allow.
  Value pure(Type type, std::span<const Value> operands, Key key, Action action, size_t depth = 0);
  /// Stays in the innermost block.
  Value append(Type type, Action action);
  Value load_once(Type type, const Address& address, Action action);
  int widest_of(std::span<const Value> operands) const;
  void ensure_visible(Value value) const;
  void ensure_fits(const Address& address, int lanes) const;
  Value lanewise(Op op, DType type, std::vector<Value> operands);
  int64_t factor_of(Op op, std::span<const Value> operands) const;
  void append_effect(Action action, Value result = {});
  void repeat(Loop made, std::span<Value> carried, const std::function<void(Value)>& body);
  Scope enclose(const std::function<void()>& body);

  Function function_;
  size_t most_values_;
  std::vector<size_t> depths_;    ///< Of each value's scope.
  std::vector<int64_t> factors_;  ///< By Value, for factor_of().
  std::vector<Scope> scopes_{1};  ///< The open blocks, from the function's own inward.
  std::map<std::pair<DType, std::vector<Word>>, Value> constants_;
};

}  // namespace whet::ir
