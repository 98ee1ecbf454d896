// Functions, control flow and data in LLVM's IR.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "vectors.h"
#include "whet/codegen/program.h"

namespace whet::codegen {

/// Declares a function. It is compiled for the instruction set's baseline.
llvm::Function* declare(llvm::Module& output, const std::string& name, llvm::Type* result,
                        const std::vector<llvm::Type*>& parameters = {});
void begin_body(Builder& builder, llvm::Function* function);

/// A function with an entry block, which may use all of a processor's features.
llvm::Function* new_function(llvm::Module& output, llvm::FunctionType* type, const Target& target,
                             const std::string& name);

/// Lets any function use them.
void compile_for(llvm::Function& function, const Target& target);
Values arguments_of(llvm::Function* function);
llvm::Value* call_pointer(Builder& builder, llvm::Value* function, llvm::Type* result,
                          const Values& arguments);
/// Inline assembly, which LLVM neither moves nor drops.
llvm::Value* call_assembly(Builder& builder, std::string_view text, std::string_view constraints,
                           llvm::Type* result, const Values& operands = {});
/// For an instruction that reads or writes a special register, through the register $0.
llvm::Value* read_register(Builder& builder, std::string_view instruction);
void write_register(Builder& builder, std::string_view instruction, llvm::Value* bits);

/// At the end of the function that is being filled.
llvm::BasicBlock* new_block(Builder& builder);
/// `body` may end by returning.
void emit_if(Builder& builder, llvm::Value* condition, const std::function<void()>& body);

/// The integer that is as wide as a pointer.
llvm::IntegerType* size_type(Builder& builder);
llvm::Value* status_code(Builder& builder, Status status);

llvm::Value* past(Builder& builder, llvm::Value* pointer, int64_t bytes);
/// The address of one of an array's pointers, and the first `count` pointers themselves.
llvm::Value* pointer_slot(Builder& builder, llvm::Value* array, unsigned number);
Values load_pointers(Builder& builder, llvm::Value* array, int count);

/// Memory on the stack of the function that is being filled.
llvm::Value* local_variable(Builder& builder, llvm::Type* type);

/// Defines `size_t name(void)`.
void define_size(llvm::Module& output, const std::string& name, uint64_t size);

/// Data that only the library sees, aligned for any buffer.
llvm::Constant* read_only(llvm::Module& output, std::string_view name, std::string_view bytes);
/// Data that only the library sees, and that starts as zeros.
llvm::Constant* variable(llvm::Module& output, std::string_view name, llvm::Type* type);

}  // namespace whet::codegen
