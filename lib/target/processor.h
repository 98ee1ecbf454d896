// What LLVM knows about triples, CPUs and features.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "whet/target/cpu_features.h"
#include "whet/target/target.h"

namespace whet {

/// One spelling for each triple. Throws UserError if whet cannot make code for it.
std::string normalize_triple(const std::string& triple);

/// The CPU that a normalized triple stands for by itself.
std::string baseline_cpu(const std::string& triple);

/// The rows of cpu_features for the triple's architecture.
std::vector<CpuFeature> known_features(const std::string& triple);

/// The known features of `cpu` after `changes` ("+avx2", "-fma"), which apply in order and with
/// their implications. Throws UserError for an unknown CPU or feature.
Features features_of(const std::string& triple, const std::string& cpu,
                     std::span<const std::string> changes = {});

/// The values that -mabi takes on the triple's architecture.
std::vector<std::string> known_abis(const std::string& triple);

}  // namespace whet
