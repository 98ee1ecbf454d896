#include <set>

#include <llvm/Object/Archive.h>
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
    throw UserError("it cannot be read as a library: {}", llvm::toString(result.takeError()));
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

std::string_view first_member_of(const llvm::object::Archive& archive) {
  llvm::Error error = llvm::Error::success();
  const auto first = archive.child_begin(error);
  if (llvm::errorToBool(std::move(error)) || first == archive.child_end() || archive.isThin()) {
    throw UserError("it is an archive with no object that can be read");
  }
  return unless_damaged(first->getBuffer());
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
  if (const auto* archive = llvm::dyn_cast<llvm::object::Archive>(file.get())) {
    return read_exports(first_member_of(*archive));
  }
  const auto* elf = llvm::dyn_cast<llvm::object::ELFObjectFileBase>(file.get());
  const bool is_shared = elf != nullptr && elf->getEType() == llvm::ELF::ET_DYN;
  if (!is_shared && (elf == nullptr || elf->getEType() != llvm::ELF::ET_REL)) {
    throw UserError("it is not a library\n  give the file that 'whet compile' wrote");
  }
  require_whole<llvm::object::ELF32LEObjectFile>(*elf);
  require_whole<llvm::object::ELF64LEObjectFile>(*elf);
  std::set<std::string> defined;
  for (const llvm::object::ELFSymbolRef& symbol :
       is_shared ? elf->getDynamicSymbolIterators() : elf->symbols()) {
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
        "it has no NAME_run or NAME_call beside a NAME_workspace_size, so whet did not compile it, "
        "or it is damaged");
  }
  if (names.size() > 1) {
    throw UserError("it holds several models: {}\n  check each one's own library",
                    join(names, ", "));
  }
  return {names.front(), llvm::Triple::getArchTypeName(elf->getArch()).str(),
          defined.contains(names.front() + "_run_on_device"), is_shared,
          defined.contains(names.front() + "_run")};
}

}  // namespace whet
