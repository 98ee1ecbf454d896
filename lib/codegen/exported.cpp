#include "exported.h"

#include <fmt/format.h>
#include <llvm/IR/Module.h>

#include "routines.h"
#include "symbols.h"

namespace whet::codegen {

llvm::Function* begin_optional(Builder& builder, llvm::Module& output, const std::string& name,
                               llvm::Type* result, const std::vector<llvm::Type*>& parameters) {
  llvm::Function* function = declare(output, name, result, parameters);
  function->setSection(fmt::format(".text{}{}", optional_mark, name));
  begin_body(builder, function);
  return function;
}

llvm::Constant* optional_text(llvm::Module& output, const std::string& name,
                              std::string_view text) {
  auto* global =
      llvm::cast<llvm::GlobalVariable>(read_only(output, name, std::string(text) + '\0'));
  global->setAlignment(llvm::Align(1));
  global->setSection(fmt::format(".rodata{}{}", optional_mark, name));
  return global;
}

std::vector<llvm::Type*> parameters_of_call(Builder& builder) {
  llvm::Type* sizes = builder.getPtrTy();
  llvm::Type* state = sizes;
  llvm::Type* inputs = sizes;
  llvm::Type* outputs = sizes;
  llvm::Type* workspace = sizes;
  return {sizes, state, inputs, outputs, workspace};
}

void define_companions(llvm::Module& output, const LibraryContents& contents) {
  Builder builder(output.getContext());
  const std::string& name = contents.name;
  begin_optional(builder, output, name + "_describe", builder.getPtrTy());
  builder.CreateRet(optional_text(output, name + "_description", contents.description));

  const std::vector<Module::Filling>& fillings = contents.editions.front().module.initial_state;
  std::vector<Routines::Struct> rows;
  int64_t state_bytes = 0;
  for (const auto& [pattern, bytes] : fillings) {
    rows.push_back({pattern, std::ssize(pattern), bytes});
    state_bytes += bytes;
  }
  llvm::Type* size = builder.getIntPtrTy(output.getDataLayout());
  begin_optional(builder, output, name + "_state_size", size);
  builder.CreateRet(llvm::ConstantInt::get(size, state_bytes));
  if (fillings.empty()) {
    begin_optional(builder, output, name + "_reset", builder.getVoidTy(), {builder.getPtrTy()});
    builder.CreateRetVoid();
    return;
  }
  Routines state(output, "state");
  state.define("filling_count", std::ssize(rows));
  state.define_array("fillings", rows);
  state.export_as("reset", name + "_reset");
}

}  // namespace whet::codegen
