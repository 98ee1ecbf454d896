#pragma once

#include "whet/codegen/library.h"
#include "whet/deploy/build.h"

namespace whet {

Footprint footprint_of(const LibraryObject& object);

/// The build, with as few steps made thrifty as bring it under the source's ceilings: first those
/// that lose the least time for each byte that they save. Throws DoesNotFit, and OutOfTime.
Build fit_under_ceilings(Build build, const Model& model, const Source& source,
                         const Deadline& deadline);

}  // namespace whet
