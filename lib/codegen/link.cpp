#include "link.h"

#include <mutex>

#include <lld/Common/Driver.h>
#include <llvm/Object/ArchiveWriter.h>

#include "whet/support/error.h"
#include "whet/support/file.h"

LLD_HAS_DRIVER(elf)

namespace whet::codegen {
namespace {

void run_linker(const std::vector<std::string>& arguments) {
  std::vector<const char*> words{"ld.lld",      "-shared",     "-z",
                                 "noexecstack", "--threads=1", "--no-undefined"};
  for (const std::string& argument : arguments) {
    words.push_back(argument.c_str());
  }
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  if (lld::lldMain(words, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0) {
    throw EnvironmentError("the shared library cannot be linked: {}", messages);
  }
}

}  // namespace

std::string link_shared(std::string object, const std::optional<SharedImport>& import) {
  const TemporaryFolder folder;
  std::vector<std::string> arguments{folder / "model.o", "-o", folder / "model.so"};
  write_file(folder / "model.o", std::exchange(object, {}));
  if (import) {
    write_file(folder / "import.o", import->object);
    run_linker({folder / "import.o", "-soname", import->soname, "-o", folder / "import.so"});
    arguments.push_back(folder / "import.so");
  }
  run_linker(arguments);
  return read_file(folder / "model.so");
}

std::string make_archive(const std::string& member, std::string_view object) {
  const std::array members{llvm::NewArchiveMember(llvm::MemoryBufferRef(object, member))};
  auto archive = llvm::writeArchiveToBuffer(members, llvm::SymtabWritingMode::NormalSymtab,
                                            llvm::object::Archive::K_GNU, true, false);
  if (!archive) {
    throw InternalError("the archive cannot be written: {}", llvm::toString(archive.takeError()));
  }
  return (*archive)->getBuffer().str();
}

}  // namespace whet::codegen
