// From a batch of proposals to programs, on all cores.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "whet/codegen/program.h"
#include "whet/graph/tasks.h"
#include "whet/lower/lower.h"
#include "whet/search/space.h"
#include "whet/support/hash.h"

namespace whet {

/// Tells when different traces have led to the same code. It leaves operands out, since a false
/// match would only lose a candidate.
Hash fingerprint_of(const Kernel& kernel);

using Kernels = std::vector<std::optional<Kernel>>;

/// Nothing for a candidate that is past a limit of lowering, or has over `largest` values.
Kernels lower_all(const Task& task, std::span<const Proposal> proposals, const Target& target,
                  size_t largest);

std::vector<std::optional<Program>> compile_all(Kernels kernels, const Target& target);

}  // namespace whet
