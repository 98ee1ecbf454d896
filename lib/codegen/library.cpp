#include "whet/codegen/library.h"

#include <llvm/IR/Module.h>
#include <llvm/Object/ELF.h>

#include "back_end.h"
#include "exported.h"
#include "imports.h"
#include "machine.h"
#include "whet/target/platform.h"

namespace whet {

namespace {

/// LLVM gives each object an empty section which says that its stack need not be executable. gcc's
/// objects for microcontrollers have none, and its linker warns if only some do.
void drop_stack_note(std::string& object) {
  const auto file = llvm::cantFail(llvm::object::ELF32LEFile::create(object));
  for (const auto& section : llvm::cantFail(file.sections())) {
    if (llvm::cantFail(file.getSectionName(section)) == ".note.GNU-stack") {
      // A header of zeros stands for no section.
      object.replace(reinterpret_cast<const char*>(&section) - object.data(), sizeof(section),
                     sizeof(section), '\0');
      return;
    }
  }
}

}  // namespace

std::string entry_of_edition(const std::string& name, size_t edition) {
  return name + "_call_" + std::to_string(edition);
}

LibraryObject compile_library(Module module, const Target& target, const std::string& name) {
  return compile_library({name, {{target, std::move(module)}}, "{}"});
}

LibraryObject compile_library(LibraryContents contents) {
  // The last is the plainest, and so suits the code that chooses.
  const Target target = contents.editions.back().target;
  const codegen::BackEnd& back_end = codegen::back_end_for(target);
  const Target processor = back_end.caller_of(target);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> output = codegen::new_module(context, processor);
  codegen::define_companions(*output, contents);
  LibraryObject object = back_end.define_library(*output, std::move(contents));
  object.bytes = codegen::machine_code(*output, processor, codegen::Output::Object);
  if (is_microcontroller(processor)) {
    drop_stack_note(object.bytes);
  }
  object.imports = codegen::imports_of(object.bytes, processor);
  return object;
}

}  // namespace whet
