// What differs between a processor and a GPU, above the level of single instructions.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "whet/codegen/library.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace whet::codegen {

/// There is one for each Device, in a folder of its own. It has no state.
class BackEnd {
 public:
  virtual ~BackEnd() = default;

  /// What it keeps for itself at the start of the workspace.
  virtual int64_t reserved_workspace_bytes() const = 0;

  /// Fills `output` with the code of a Program. Returns the launches, if the worker is to start the
  /// kernels one by one.
  virtual std::vector<Launch> define_program(llvm::Module& output, const Module& module,
                                             const Target& target, Profiling profiling) const = 0;
  /// A Program with nothing but the image of that code.
  virtual Program make_image(llvm::Module& output, const Target& target) const = 0;

  /// The processor on which a library's functions are called.
  virtual Target caller_of(const Target& target) const = 0;
  /// Fills `output`, which is for that processor, with a library. Returns all of its object but the
  /// machine code and the imports.
  virtual LibraryObject define_library(llvm::Module& output, LibraryContents contents) const = 0;
};

const BackEnd& processor_back_end();
const BackEnd& gpu_back_end();

const BackEnd& back_end_for(const Target& target);

}  // namespace whet::codegen
