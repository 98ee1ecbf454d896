// The loop IR: structured control flow over typed vectors in SSA form. Every decision has been
// made by now, and each instruction maps to a few of LLVM's.
#pragma once

#include <algorithm>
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

/// For an intrinsic that takes a warp, the operands are each thread's fragments, as PTX has them.
struct Dot {
  const Intrinsic* intrinsic = nullptr;
  Value sum{};
  Value left{};
  Value right{};

  bool operator==(const Dot&) const = default;
};

/// Stands for an argument, in an Address in the shared memory of a GPU's block.
inline constexpr int shared_memory = -1;

/// The elements from `index` on, counted from `bytes` past one of the function's arguments. An
/// index that is a vector gives each lane a place of its own.
struct Address {
  int argument = 0;
  int64_t bytes = 0;
  Value index{};
  /// Memory is touched only for the first `count` lanes, and only where the mask is true.
  int count = 1;
  std::optional<Value> mask;
  int alignment = 1;  ///< In bytes, if more than the element's is known.

  auto operator<=>(const Address&) const = default;
};

struct Load {
  Address address;

  bool operator==(const Load&) const = default;
};

/// For each lane of `keys`, which are u8, that one of the 256 bytes at `table`.
struct LookUp {
  Address table;
  Value keys{};
  bool is_constant = false;  ///< Nothing ever writes to the table.

  bool operator==(const LookUp&) const = default;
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

/// PTX's ldmatrix: each thread of a warp names a row of 16 bytes, and gets a fragment for a Dot.
struct LoadFragment {
  Address row;

  bool operator==(const LoadFragment&) const = default;
};

/// The scalar `value` of the thread whose place in the warp is this one's, xor `distance`.
struct Exchange {
  Value value{};
  int distance = 1;

  bool operator==(const Exchange&) const = default;
};

/// Starts to copy 4, 8 or 16 aligned bytes into shared memory. See Barrier.
struct Copy {
  Address to;
  Address from;
  DType element = DType::I8;

  bool operator==(const Copy&) const = default;
};

/// Makes a batch of the copies that the thread has started since the last one.
struct Commit {
  bool operator==(const Commit&) const = default;
};

/// Waits for all batches of copies but the latest `pending`, and then for the block's threads.
struct Barrier {
  int pending = 0;

  bool operator==(const Barrier&) const = default;
};

struct Instruction;
using Block = std::vector<Instruction>;

/// Runs at least once, unless it may be empty; the instruction's result is the counter. After the
/// loop, the values of the last iteration remain visible.
struct Loop {
  struct Carried {
    Value current{};
    Value initial{};
    Value next{};
    Value final{};  ///< After a loop that may be empty: the last `next`, or else `initial`.

    bool operator==(const Carried&) const = default;
  };

  Value begin{};
  Value end{};
  /// If given, `begin` is 0, and only the iterations whose lanes are true run; or else the first.
  std::optional<Value> wanted;
  std::vector<Carried> carried;
  Block body;
  /// If so, it is skipped unless `begin` is less than `end`, and leaves only the final values.
  bool may_be_empty = false;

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

/// Runs the body on a GPU. It uses no value from outside but constants. A function for a GPU is a
/// list of these, and its arguments are aligned to 16 bytes.
struct Launch {
  int64_t blocks = 1;
  int64_t threads = 1;  ///< In each block.
  int64_t shared_bytes = 0;
  Value block{};
  Value thread{};
  Block body;

  bool operator==(const Launch&) const = default;
};

struct Instruction {
  std::variant<Compute, Shuffle, Dot, Load, LookUp, Store, Prefetch, Fail, Loop, If, Parallel,
               Launch, LoadFragment, Exchange, Copy, Commit, Barrier>
      action;
  Value result{};

  bool operator==(const Instruction&) const = default;
};

/// Whether `test` holds for any instruction, however deep.
template <typename Test>
bool any_of(const Block& block, const Test& test) {
  const auto holds_inside = [&](const auto& action) {
    if constexpr (requires { action.body; }) {
      return ir::any_of(action.body, test);
    } else {
      return false;
    }
  };
  return std::ranges::any_of(block, [&](const Instruction& instruction) {
    return test(instruction) || std::visit(holds_inside, instruction.action);
  });
}

struct Definition {
  Type type;
  std::vector<Word> constant;  ///< One for each lane, or empty if an instruction makes the value.

  bool operator==(const Definition&) const = default;
};

/// A kernel's arguments, all pointers, in their order: its inputs, its output, its own constants,
/// its workspace, and the tables that it shares with other kernels. If it has run-time sizes, its
/// last input is an array of them, as i64.
struct Signature {
  int inputs = 0;
  int tables = 0;

  int output() const { return inputs; }
  int constants() const { return output() + 1; }
  int workspace() const { return constants() + 1; }
  int table(int number) const { return workspace() + 1 + number; }
  int arguments() const { return table(tables); }

  bool operator==(const Signature&) const = default;
};

struct Function {
  Signature signature;
  std::vector<Definition> values;
  Block body;

  const Definition& operator[](Value value) const { return values[static_cast<size_t>(value)]; }
  bool operator==(const Function&) const = default;
};

}  // namespace whet::ir
