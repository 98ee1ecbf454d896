#include <set>

#include <llvm/Object/ELFObjectFile.h>
#include <llvm/TargetParser/Triple.h>

#include "exported.h"
#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {
namespace {

template <typename Value>
Value unless_damaged(llvm::Expected<Value> result) {
  if (!result) {
    throw UserError("it cannot be read as a shared library: {}",
                    llvm::toString(result.takeError()));
  }
  return std::move(*result);
}

/// The loader maps segments without a look at the file's size, and faults past its end.
template <typename Elf>
void require_whole(const llvm::object::ELFObjectFileBase& library) {
  if (const auto* own = llvm::dyn_cast<Elf>(&library)) {
    for (const auto& segment : unless_damaged(own->getELFFile().program_headers())) {
      static_cast<void>(unless_damaged(own->getELFFile().getSegmentContents(segment)));
    }
  }
}

}  // namespace

int64_t loaded_bytes_of(const LibraryObject& object) {
  const std::unique_ptr<llvm::object::ObjectFile> file =
      llvm::cantFail(llvm::object::ObjectFile::createELFObjectFile({object.bytes, "object"}));
  int64_t bytes = object.weights.size();
  for (const llvm::object::ELFSectionRef section : file->sections()) {
    const bool is_optional = llvm::cantFail(section.getName()).contains(codegen::optional_mark);
    bytes += (section.getFlags() & llvm::ELF::SHF_ALLOC) != 0 && !is_optional
                 ? static_cast<int64_t>(section.getSize())
                 : 0;
  }
  return bytes;
}

LibraryExports read_exports(std::string_view library) {
  const std::unique_ptr<llvm::object::Binary> file =
      unless_damaged(llvm::object::createBinary({library, "library"}));
  const auto* elf = llvm::dyn_cast<llvm::object::ELFObjectFileBase>(file.get());
  if (elf == nullptr || elf->getEType() != llvm::ELF::ET_DYN) {
    throw UserError("it is not a shared library\n  give the NAME.so that 'whet compile' wrote");
  }
  require_whole<llvm::object::ELF32LEObjectFile>(*elf);
  require_whole<llvm::object::ELF64LEObjectFile>(*elf);

  std::set<std::string> defined;
  for (const llvm::object::ELFSymbolRef& symbol : elf->getDynamicSymbolIterators()) {
    if ((unless_damaged(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined) == 0) {
      defined.insert(unless_damaged(symbol.getName()).str());
    }
  }
  std::vector<std::string> names;
  for (llvm::StringRef name : defined) {
    if (name.consume_back("_workspace_size") &&
        (defined.contains(name.str() + "_run") || defined.contains(name.str() + "_call"))) {
      names.push_back(name.str());
    }
  }
  if (names.empty()) {
    throw UserError(
        "it has no NAME_run or NAME_call beside a NAME_workspace_size, so whet did not compile it");
  }
  if (names.size() > 1) {
    throw UserError("it holds several models: {}\n  check each one's own library",
                    join(names, ", "));
  }
  return {names.front(), llvm::Triple::getArchTypeName(elf->getArch()).str(),
          defined.contains(names.front() + "_run_on_device"),
          defined.contains(names.front() + "_run")};
}

}  // namespace whet
