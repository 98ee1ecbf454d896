// The loop IR: structured control flow over typed vectors in SSA form. Every decision has been
// made by now, and each instruction maps to a few of LLVM's.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "whet/target/intrinsics.h"
#include "whet/workload/expr.h"

namespace whet::ir {

enum class Value : int32_t {};

struct Type {
  DType element = DType::I32;
  int lanes = 1;

  bool operator==(const Type&) const = default;
};

/// Lane by lane. All operands have the result's lanes.
struct Compute {
  Op op = Op::Add;
  std::vector<Value> operands;

  bool operator==(const Compute&) const = default;
};

/// Picks lanes from the sources, which have one type, laid end to end.
struct Shuffle {
  static constexpr int any = -1;

  std::vector<Value> sources;
  std::vector<int> picks;

  bool operator==(const Shuffle&) const = default;
};

struct Dot {
  const Intrinsic* intrinsic = nullptr;
  Value sum{};
  Value left{};
  Value right{};

  bool operator==(const Dot&) const = default;
};

/// The elements from `index` on, counted from `bytes` past one of the function's arguments. An
/// index that is a vector gives each lane a place of its own.
struct Address {
  int argument = 0;
  int64_t bytes = 0;
  Value index{};
  /// Memory is touched only for the first `count` lanes, and only where the mask is true.
  int count = 1;
  std::optional<Value> mask;

  auto operator<=>(const Address&) const = default;
};

struct Load {
  Address address;

  bool operator==(const Load&) const = default;
};

struct Store {
  Address address;
  Value value{};

  bool operator==(const Store&) const = default;
};

/// A hint, which any address is good for.
struct Prefetch {
  Address address;  ///< Its index counts bytes.

  bool operator==(const Prefetch&) const = default;
};

/// Makes the function report a bad index if any lane is true, and goes on.
struct Fail {
  Value condition{};

  bool operator==(const Fail&) const = default;
};

struct Instruction;
using Block = std::vector<Instruction>;

/// Runs at least once; the instruction's result is the counter. After the loop, the values of the
/// last iteration remain visible.
struct Loop {
  struct Carried {
    Value current{};
    Value initial{};
    Value next{};

    bool operator==(const Carried&) const = default;
  };

  Value begin{};
  Value end{};
  std::vector<Carried> carried;
  Block body;

  bool operator==(const Loop&) const = default;
};

struct If {
  Value condition{};
  Block body;

  bool operator==(const If&) const = default;
};

/// Runs the body on up to `threads` threads. It uses no value from outside but constants.
struct Parallel {
  int threads = 1;
  Value thread{};
  Value team_size{};
  Block body;

  bool operator==(const Parallel&) const = default;
};

struct Instruction {
  std::variant<Compute, Shuffle, Dot, Load, Store, Prefetch, Fail, Loop, If, Parallel> action;
  Value result{};

  bool operator==(const Instruction&) const = default;
};

struct Definition {
  Type type;
  std::vector<Word> constant;  ///< One for each lane, or empty if an instruction makes the value.

  bool operator==(const Definition&) const = default;
};

struct Function {
  int arguments = 0;  ///< All are pointers.
  std::vector<Definition> values;
  Block body;

  const Definition& operator[](Value value) const { return values[static_cast<size_t>(value)]; }
  bool operator==(const Function&) const = default;
};

}  // namespace whet::ir
