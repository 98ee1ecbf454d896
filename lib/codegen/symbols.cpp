#include "symbols.h"

#include <climits>

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include "instruction_set.h"
#include "whet/lower/lower.h"
#include "whet/target/capabilities.h"
#include "whet/target/platform.h"

namespace whet::codegen {
namespace {

/// The prefix keeps the name apart from those of functions. LLVM numbers one that is taken.
llvm::GlobalVariable* define(llvm::Module& output, std::string_view name, llvm::Constant* value) {
  return new llvm::GlobalVariable(output, value->getType(), /*isConstant=*/false,
                                  llvm::GlobalValue::InternalLinkage, value,
                                  "data." + std::string(name));
}

llvm::FunctionType* type_of_call(llvm::Type* result, const Values& arguments) {
  std::vector<llvm::Type*> types(arguments.size());
  std::ranges::transform(arguments, types.begin(), &llvm::Value::getType);
  return llvm::FunctionType::get(result, types, /*isVarArg=*/false);
}

}  // namespace

llvm::Function* declare(llvm::Module& output, const std::string& name, llvm::Type* result,
                        const std::vector<llvm::Type*>& parameters) {
  llvm::Function* function =
      llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                             llvm::Function::ExternalLinkage, name, output);
  function->setDoesNotThrow();
  return function;
}

void begin_body(Builder& builder, llvm::Function* function) {
  builder.SetInsertPoint(llvm::BasicBlock::Create(builder.getContext(), "", function));
}

llvm::Function* new_function(llvm::Module& output, llvm::FunctionType* type, const Target& target,
                             const std::string& name) {
  llvm::Function* function =
      llvm::Function::Create(type, llvm::Function::InternalLinkage, name, output);
  llvm::BasicBlock::Create(output.getContext(), "", function);
  function->setDoesNotThrow();
  compile_for(*function, target);
  return function;
}

void compile_for(llvm::Function& function, const Target& target) {
  std::string features = llvm_features(target);
  if (capabilities_of(target).runs_in_order) {
    features += instruction_set_of(target).features_for_order;
  }
  function.addFnAttr("target-features", features);
  function.addFnAttr("tune-cpu", target.cpu);
  // Unless both say so, some processors' tuning splits the widest vectors, and fails on intrinsics.
  const std::string width = std::to_string(CHAR_BIT * resources_of(target).vector_bytes);
  function.addFnAttr("prefer-vector-width", width);
  function.addFnAttr("min-legal-vector-width", width);
}

Values arguments_of(llvm::Function* function) {
  Values arguments;
  for (llvm::Argument& argument : function->args()) {
    arguments.push_back(&argument);
  }
  return arguments;
}

llvm::Value* call_pointer(Builder& builder, llvm::Value* function, llvm::Type* result,
                          const Values& arguments) {
  return builder.CreateCall(type_of_call(result, arguments), function, arguments);
}

llvm::Value* call_assembly(Builder& builder, std::string_view text, std::string_view constraints,
                           llvm::Type* result, const Values& operands) {
  return builder.CreateCall(llvm::InlineAsm::get(type_of_call(result, operands), text, constraints,
                                                 /*hasSideEffects=*/true),
                            operands);
}

llvm::Value* read_register(Builder& builder, std::string_view instruction) {
  return call_assembly(builder, instruction, "=r", size_type(builder));
}

void write_register(Builder& builder, std::string_view instruction, llvm::Value* bits) {
  call_assembly(builder, instruction, "r", builder.getVoidTy(), {bits});
}

llvm::BasicBlock* new_block(Builder& builder) {
  return llvm::BasicBlock::Create(builder.getContext(), "", builder.GetInsertBlock()->getParent());
}

void emit_if(Builder& builder, llvm::Value* condition, const std::function<void()>& body) {
  llvm::BasicBlock* then = new_block(builder);
  llvm::BasicBlock* after = new_block(builder);
  builder.CreateCondBr(condition, then, after);
  builder.SetInsertPoint(then);
  body();
  if (builder.GetInsertBlock()->getTerminator() == nullptr) {
    builder.CreateBr(after);
  }
  builder.SetInsertPoint(after);
}

llvm::IntegerType* size_type(Builder& builder) {
  return builder.getIntPtrTy(builder.GetInsertBlock()->getModule()->getDataLayout());
}

llvm::Value* status_code(Builder& builder, Status status) {
  return builder.getInt32(static_cast<uint32_t>(status));
}

llvm::Value* past(Builder& builder, llvm::Value* pointer, int64_t bytes) {
  return bytes == 0 ? pointer : builder.CreateConstGEP1_64(builder.getInt8Ty(), pointer, bytes);
}

llvm::Value* pointer_slot(Builder& builder, llvm::Value* array, unsigned number) {
  return builder.CreateConstGEP1_32(builder.getPtrTy(), array, number);
}

Values load_pointers(Builder& builder, llvm::Value* array, int count) {
  Values pointers;
  for (int i = 0; i < count; ++i) {
    pointers.push_back(builder.CreateLoad(builder.getPtrTy(), pointer_slot(builder, array, i)));
  }
  return pointers;
}

llvm::Value* local_variable(Builder& builder, llvm::Type* type) {
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return Builder(&entry, entry.begin()).CreateAlloca(type);
}

void define_size(llvm::Module& output, const std::string& name, uint64_t size) {
  Builder builder(output.getContext());
  llvm::Type* type = builder.getIntPtrTy(output.getDataLayout());
  begin_body(builder, declare(output, name, type));
  builder.CreateRet(llvm::ConstantInt::get(type, size));
}

llvm::Constant* read_only(llvm::Module& output, std::string_view name, std::string_view bytes) {
  llvm::GlobalVariable* global =
      define(output, name,
             llvm::ConstantDataArray::getString(output.getContext(), bytes, /*AddNull=*/false));
  global->setConstant(true);
  global->setAlignment(llvm::Align(buffer_alignment));
  return global;
}

llvm::Constant* variable(llvm::Module& output, std::string_view name, llvm::Type* type) {
  return define(output, name, llvm::Constant::getNullValue(type));
}

}  // namespace whet::codegen
