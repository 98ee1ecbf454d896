#pragma once

#include "whet/codegen/library.h"
#include "whet/deploy/build.h"

namespace whet {

Footprint footprint_of(const LibraryObject& object);

/// Makes as few steps thrifty as bring the model under the source's ceilings: first those that lose
/// the least time for each byte that they save. If that is not enough, it tries other variants.
/// Throws DoesNotFit, and OutOfTime.
Build build_under_ceilings(const Model& model, const Source& source, const Deadline& deadline);

}  // namespace whet
