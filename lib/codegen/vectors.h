// Moving lanes about in LLVM's IR. A value of one lane is a scalar.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include <llvm/IR/IRBuilder.h>

#include "whet/lower/ir.h"

namespace whet::codegen {

using Builder = llvm::IRBuilder<>;
using Values = std::vector<llvm::Value*>;

/// In a register, where a Bool takes one.
int bits_of(DType element);
llvm::Type* type_of(Builder& builder, ir::Type type);
llvm::Type* with_lanes(llvm::Type* element, int lanes);
int lanes_of(const llvm::Value* value);

/// The same bits as another type.
llvm::Value* reinterpreted(Builder& builder, llvm::Value* value, llvm::Type* type);
llvm::Value* shuffle(Builder& builder, Values sources, const std::vector<int>& picks);
/// `count` lanes from `first` on. Those past the end hold anything.
llvm::Value* slice(Builder& builder, llvm::Value* value, int first, int count);
llvm::Value* concatenate(Builder& builder, const Values& parts);

/// Applies `operation`, which takes `lanes` lanes, to operands of any one length.
llvm::Value* in_pieces(Builder& builder, const Values& operands, int lanes,
                       const std::function<llvm::Value*(const Values&)>& operation);

/// Calls a function by its name, such as one of LLVM's for a particular processor.
llvm::Value* call_intrinsic(Builder& builder, std::string_view name, llvm::Type* result,
                            const Values& operands);
/// The same for a function that gives a `piece`, with operands of any one length.
llvm::Value* call_in_pieces(Builder& builder, std::string_view name, ir::Type piece,
                            const Values& operands);

}  // namespace whet::codegen
