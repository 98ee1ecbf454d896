// A module as a file that a C program links, made with no tool but whet.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "whet/codegen/codegen.h"

namespace whet {

/// A shared library to depend on. The real one may be for another machine, so the linker is shown
/// an object that defines its symbols.
struct SharedImport {
  std::string soname;
  std::string stand_in;
};

struct LibraryObject {
  std::string name;  ///< What its functions start with.
  /// An ELF object, which has room for just one byte of weights. package() puts them in.
  std::string bytes;
  Rope weights;
  std::vector<SharedImport> imports;

  int64_t workspace_bytes = 0;  ///< What NAME_workspace_size returns.
  std::string declarations;     ///< In C, of all that it exports beside that and NAME_run.
  /// Where a worker cannot load the library, a program of the same kernels, weights and calls.
  std::optional<Program> stand_in;
};

/// A model's code for one target.
struct Edition {
  Target target;
  Module module;

  /// What NAME_target returns for it.
  std::string label() const { return to_string(target); }
};

struct LibraryContents {
  std::string name;
  /// A call takes the first that the processor can run. They are of one platform, and of
  /// modules_of(). A GPU's library has just one.
  std::vector<Edition> editions;
  std::string description;  ///< What NAME_describe returns.
};

/// The function that calls one edition of a library that has several.
std::string entry_of_edition(const std::string& name, size_t edition);

/// The library of a GPU is called on this machine's architecture.
LibraryObject compile_library(LibraryContents contents);
/// One that has a single edition, and does not describe itself.
LibraryObject compile_library(Module module, const Target& target, const std::string& name);

/// All that a program gains by linking it to run the model: code, weights and other data.
int64_t loaded_bytes_of(const LibraryObject& object);

enum class LibraryFormat : uint8_t { Object, Archive, Shared };

/// The bytes of a file.
Rope package(const LibraryObject& object, LibraryFormat format);

/// What can be told of a library without loading it.
struct LibraryExports {
  std::string name;
  std::string architecture;  ///< As a worker names its own.
  bool is_for_gpu = false;
  bool is_shared = true;
  bool is_plain = false;  ///< It has NAME_run, and so neither sizes nor state.
};

/// Throws UserError unless the bytes are a library of any format, with the functions of just one
/// model.
LibraryExports read_exports(std::string_view library);

}  // namespace whet
