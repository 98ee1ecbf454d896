// Arithmetic on a model's run-time sizes, outside its kernels.
#pragma once

#include <string>

#include "vectors.h"
#include "whet/codegen/codegen.h"

namespace whet::codegen {

/// Where the sizes of a call are kept, each as an i64 that is within its range.
struct SizeStore {
  const SizeTable& table;
  llvm::Value* given = nullptr;
  llvm::Value* inner = nullptr;  ///< Null if there are none.

  /// Makes room on the stack for the inner ones.
  static SizeStore open(Builder& builder, const SizeTable& table, llvm::Value* given);
  llvm::Value* address_of(Builder& builder, size_t variable) const;
};

/// The sizes as they are at one point of a function.
class RunSizes {
 public:
  RunSizes(Builder& builder, const SizeStore& store) : builder_(builder), store_(store) {}

  /// An integer as wide as a pointer.
  llvm::Value* value_of(const Size& size) { return value_of(size.index()); }
  llvm::Value* is_within(const Size& size, const Interval& range);
  /// Writes a size into an array of i64.
  void write(const Size& size, llvm::Value* array, size_t place);

 private:
  llvm::Value* value_of(const Index& index);
  llvm::Value* value_of(const Index::Atom& atom);
  llvm::Value* variable(size_t which);
  llvm::Value* number(int64_t value) const;

  Builder& builder_;
  SizeStore store_;
  std::map<size_t, llvm::Value*> variables_;
};

/// Defines `int name(int64_t* sizes)`, which returns SizeOutOfRange, or else writes the sizes that
/// follow from the given ones. One that depends on data gets its largest value.
llvm::Function* define_resolver(llvm::Module& output, const std::string& name,
                                const Module& module);

}  // namespace whet::codegen
