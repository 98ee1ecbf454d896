#pragma once

#include "whet/codegen/library.h"
#include "whet/deploy/build.h"

namespace whet {

Footprint footprint_of(const LibraryObject& object);

/// Builds the variants that the source's kinds of ceiling may need, the quickest first, for as long
/// as `goes_on` says so.
void for_each_variant(const Model& model, const Source& source, const Deadline& deadline,
                      const std::function<bool(const Build&)>& goes_on);

/// Makes as few steps thrifty as bring the model under the source's ceilings: first those that lose
/// the least time for each byte that they save. If that is not enough, it tries other variants.
/// Throws DoesNotFit, and OutOfTime.
Build build_under_ceilings(const Model& model, const Source& source, const Deadline& deadline);

}  // namespace whet
