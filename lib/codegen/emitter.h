// From the instructions of the loop IR to LLVM's.
#pragma once

#include <functional>
#include <map>
#include <tuple>
#include <vector>

#include "access.h"
#include "induction.h"
#include "instruction_set.h"
#include "whet/target/capabilities.h"

namespace whet::codegen {

/// Fills one LLVM function, and knows the instructions that all devices have. A back end derives
/// from it, to say where the arguments come from and to add the instructions of its own.
class Emitter {
 public:
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  virtual ~Emitter() = default;

 protected:
  /// Starts at the end of the entry block of `output`.
  Emitter(llvm::Function* output, const ir::Function& function, const Target& target);

  void emit(const ir::Block& block);
  /// Tidies the function, once it is whole.
  void finish();

  Builder& builder() { return builder_; }
  llvm::Function* output() const { return output_; }
  const ir::Function& function() const { return function_; }
  const Target& target() const { return target_; }
  const Capabilities& capabilities() const { return capabilities_; }

  void define(ir::Value value, llvm::Value* translation);
  llvm::Value* value_of(ir::Value value);
  llvm::Value* pointer_to(const ir::Address& address, DType element);

 private:
  /// Where an Address with this argument is counted from.
  virtual llvm::Value* buffer(int argument) = 0;
  /// Where the i32 is that a Fail sets.
  virtual llvm::Value* status() = 0;
  /// Is offered each instruction first, and returns whether it has emitted it.
  virtual bool emit_own(const ir::Instruction& instruction) = 0;

  void emit(const ir::Compute& compute, ir::Value result);
  void emit(const ir::Shuffle& picking, ir::Value result);
  void emit(const ir::Dot& dot, ir::Value result);
  void emit(const ir::Load& load, ir::Value result);
  void emit(const ir::LookUp& look_up, ir::Value result);
  void emit(const ir::Store& store, ir::Value result);
  void emit(const ir::Prefetch& prefetch, ir::Value result);
  void emit(const ir::If& branch, ir::Value result);
  void emit(const ir::Fail& fail, ir::Value result);
  void emit(const ir::Loop& loop, ir::Value counter);

  Values values_of(const std::vector<ir::Value>& values);
  Access access_to(const ir::Address& address, ir::Type type);
  llvm::Value* mask_for(const ir::Address& address, int lanes);

  /// Emits an iteration, and returns whether another follows. It is given the loop's variable, and
  /// adds the value that the variable has next.
  using Iteration = std::function<llvm::Value*(llvm::PHINode* variable)>;
  void repeat(const ir::Loop& loop, llvm::Value* initial, const Iteration& iterate);
  void emit_counted(const ir::Loop& loop, ir::Value counter);
  void emit_unless_empty(const ir::Loop& loop, ir::Value counter);
  void emit_wanted(const ir::Loop& loop, ir::Value counter);

  /// A block, a buffer, the type of its elements, and an index.
  using Row = std::tuple<llvm::BasicBlock*, llvm::Value*, llvm::Type*, llvm::Value*>;

  llvm::Function* output_;
  Builder builder_;
  const ir::Function& function_;
  const Target& target_;
  const Capabilities capabilities_;
  const InstructionSet& instruction_set_;
  Values values_;
  std::map<Row, llvm::Value*> row_starts_;  ///< Shared by addresses that differ by a constant.
  std::vector<CountedLoop> innermost_loops_;
};

}  // namespace whet::codegen
