#include "whet/codegen/library.h"

#include <llvm/IR/Module.h>

#include "back_end.h"
#include "imports.h"
#include "machine.h"

namespace whet {

LibraryObject compile_library(Module module, const Target& target, const std::string& name) {
  const codegen::BackEnd& back_end = codegen::back_end_for(target);
  const Target processor = back_end.caller_of(target);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> output = codegen::new_module(context, processor);
  LibraryObject object = back_end.define_library(*output, std::move(module), target, name);
  object.bytes = codegen::machine_code(*output, processor, codegen::Output::Object);
  object.imports = codegen::imports_of(object.bytes, processor);
  return object;
}

}  // namespace whet
