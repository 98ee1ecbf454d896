// Arithmetic on a model's run-time sizes, outside its kernels.
#pragma once

#include <string>

#include "vectors.h"
#include "whet/codegen/codegen.h"

namespace whet::codegen {

/// The given sizes of one run.
class RunSizes {
 public:
  /// Reads them from an array of i64. They must be within their ranges.
  RunSizes(Builder& builder, const SizeTable& table, llvm::Value* array);

  /// An integer as wide as a pointer.
  llvm::Value* value_of(const Size& size) const { return value_of(size.index()); }
  llvm::Value* is_within(const Size& size, const Interval& range) const;
  /// Writes the sizes into an array of i64, from place `first` on.
  void store(std::span<const Size> sizes, llvm::Value* array, size_t first = 0) const;

 private:
  llvm::Value* value_of(const Index& index) const;
  llvm::Value* value_of(const Index::Atom& atom) const;
  llvm::Value* number(int64_t value) const;

  Builder& builder_;
  Values given_;
};

/// Defines `int name(int64_t* sizes)`, which returns SizeOutOfRange, or else writes the sizes that
/// follow from the given ones.
llvm::Function* define_resolver(llvm::Module& output, const std::string& name,
                                const Module& module);

}  // namespace whet::codegen
