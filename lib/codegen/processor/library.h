#pragma once

#include "vectors.h"
#include "whet/codegen/library.h"

namespace whet::codegen {

/// Defines each edition's kernels, and the functions that choose one and call it.
LibraryObject define_processor_library(llvm::Module& output, const LibraryContents& contents);

}  // namespace whet::codegen
