#include "whet/codegen/board.h"

#include <map>
#include <mutex>

#include <fmt/format.h>
#include <llvm/IR/Module.h>
#include <llvm/Object/ELFObjectFile.h>

#include "instruction_set.h"
#include "linker.h"
#include "machine.h"
#include "routines.h"
#include "whet/support/file.h"

namespace whet {
namespace {

using namespace codegen;

/// One section has all that is needed. Nothing would give writable data its first values.
constexpr std::string_view linker_script = R"(
SECTIONS {{
  .image {} : {{ *(.text .text.* .rodata .rodata.* .srodata .srodata.*) }}
  .data : {{ *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.*) }}
  /DISCARD/ : {{ *(.ARM.exidx* .eh_frame) }}
}}
ASSERT(SIZEOF(.data) == 0, "it has writable data")
)";

std::string compile_helpers(const Target& target) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> output = new_module(context, target);
  Routines(*output, "helpers", target, "").export_all();
  output->setModuleInlineAsm(instruction_set_of(target).helper_assembly);
  return machine_code(*output, target, Output::Object);
}

/// The object of runtime/helpers.c, which few programs need.
const std::string& helpers_for(const Target& target) {
  static std::mutex mutex;
  static std::map<Target, std::string> objects;
  const std::scoped_lock lock(mutex);
  std::string& object = objects[target];
  if (object.empty()) {
    object = compile_helpers(target);
  }
  return object;
}

/// An archive is not looked into, and is taken to have some.
bool has_imports(std::string_view file) {
  auto object = llvm::object::ObjectFile::createObjectFile({file, "model"});
  if (!object) {
    llvm::consumeError(object.takeError());
    return true;
  }
  return llvm::any_of((*object)->symbols(), [](const llvm::object::SymbolRef& symbol) {
    return (llvm::cantFail(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined) != 0;
  });
}

BoardImage image_of(const std::string& executable) {
  const auto file = llvm::cantFail(llvm::object::ELF32LEObjectFile::create({executable, "image"}));
  BoardImage image;
  for (const llvm::object::SectionRef& section : file.sections()) {
    if (llvm::cantFail(section.getName()) == ".image") {
      image.bytes = llvm::cantFail(section.getContents()).str();
    }
  }
  for (const llvm::object::ELFSymbolRef& symbol : file.symbols()) {
    // Its value as it stands, since a Thumb function is called with the lowest bit set.
    image.symbols[llvm::cantFail(symbol.getName()).str()] =
        llvm::cantFail(file.getSymbol(symbol.getRawDataRefImpl()))->st_value;
  }
  return image;
}

BoardImage link_at(uint32_t address, std::string_view file, const Target& target,
                   const std::string& library_name) {
  const TemporaryFolder folder;
  write_file(folder / "image.ld", fmt::format(linker_script, address));
  write_file(folder / "model", file);
  const std::string entry =
      library_name.empty() ? std::string(Program::entry_name) : library_name + "_workspace_size";
  std::vector<std::string> arguments{folder / "model", "-T",      folder / "image.ld",
                                     "--nmagic",       "--entry", entry,
                                     "--gc-sections",  "-o",      folder / "image"};
  for (const char* ending : {"_run", "_call", "_reset"}) {
    arguments.push_back("--undefined=" + library_name + ending);
  }
  if (has_imports(file)) {
    write_file(folder / "helpers.o", helpers_for(target));
    arguments.push_back(folder / "helpers.o");
  }
  run_linker(arguments);
  return image_of(read_file(folder / "image"));
}

}  // namespace

Program program_for_board(std::string file, const Target& target, std::string library_name) {
  Program program{.image = file, .library_name = library_name};
  program.link = [file = std::move(file), target, name = std::move(library_name)](
                     uint32_t address) { return link_at(address, file, target, name); };
  return program;
}

}  // namespace whet
