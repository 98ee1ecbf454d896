#include <fmt/format.h>
#include <llvm/Object/ArchiveWriter.h>

#include "linker.h"
#include "weights.h"
#include "whet/codegen/library.h"
#include "whet/support/error.h"
#include "whet/support/file.h"

namespace whet {
namespace {

std::string link_shared(const LibraryObject& object) {
  const TemporaryFolder folder;
  std::vector<std::string> arguments{"-shared", folder / "model.o",   "-o", folder / "model.so",
                                     "-T",      folder / "weights.ld"};
  write_file(folder / "weights.ld", codegen::weights_linker_script);
  write_file(folder / "model.o", object.bytes);
  for (const auto& [soname, stand_in] : object.imports) {
    write_file(folder / "import.o", stand_in);
    codegen::run_linker({"-shared", folder / "import.o", "-soname", soname, "-o", folder / soname});
    arguments.push_back(folder / soname);
  }
  codegen::run_linker(arguments);
  return read_file(folder / "model.so");
}

/// With the object as its one member.
std::string make_archive(const std::string& member, std::string_view object) {
  const std::array members{llvm::NewArchiveMember(llvm::MemoryBufferRef(object, member))};
  auto archive = llvm::writeArchiveToBuffer(members, llvm::SymtabWritingMode::NormalSymtab,
                                            llvm::object::Archive::K_GNU, true, false);
  if (!archive) {
    throw InternalError("the archive cannot be written: {}", llvm::toString(archive.takeError()));
  }
  return (*archive)->getBuffer().str();
}

/// LLVM writes the archive around the object as it is. The member is its last part, and the
/// member's header ends with its size in ten digits and a mark of two bytes.
Rope archive_with_weights(const LibraryObject& object) {
  constexpr size_t size_digits = 10;
  constexpr size_t mark_bytes = 2;
  const Rope member = codegen::insert_weights(object.bytes, object.weights);
  std::string head = make_archive(object.name + ".o", object.bytes);
  head.resize(head.size() - round_up(std::ssize(object.bytes), 2));
  head.replace(head.size() - mark_bytes - size_digits, size_digits,
               fmt::format("{:<{}}", member.size(), size_digits));
  Rope archive(std::move(head));
  archive.append(member);
  if (member.size() % 2 != 0) {
    archive.append(Bytes("\n"));
  }
  return archive;
}

}  // namespace

Rope package(const LibraryObject& object, LibraryFormat format) {
  switch (format) {
    case LibraryFormat::Archive: return archive_with_weights(object);
    case LibraryFormat::Shared: return codegen::insert_weights(link_shared(object), object.weights);
    case LibraryFormat::Object: break;
  }
  return codegen::insert_weights(object.bytes, object.weights);
}

}  // namespace whet
