// What those who make code for a processor need to know, beyond the fields of its target.
#pragma once

#include <string>
#include <vector>

#include "whet/target/cpu_features.h"
#include "whet/target/target.h"

namespace whet {

/// False on bare metal, which has neither threads nor shared libraries. A GPU has its host's.
bool has_operating_system(const Target& target);

/// A Cortex-M, or 32-bit RISC-V with no operating system.
bool is_microcontroller(const Target& target);

/// As "+avx2,+fma": what gives LLVM, with the triple, the target's features and no others.
std::string llvm_features(const Target& target);

/// What a library for a processor asks for before it computes. Without Linux, only x86 offers a way
/// to ask.
std::vector<CpuFeature> features_to_check(const Target& target);

}  // namespace whet
