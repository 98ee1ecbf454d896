// The rules for GPUs. Each stage is a launch of its own.
//
// A number that is called a guess has no derivation, and has not been measured on a GPU.
#pragma once

#include <cstdint>

#include "rules/anatomy.h"
#include "rules/sketch.h"

namespace whet::rules {

/// The most threads that a block is tried with. A guess.
inline constexpr int64_t largest_block = 256;

/// Schedules every stage.
void apply_gpu_rules(Sketch& sketch);

/// May tile a product that reuses its operands, on tensor cores if it can. Returns whether it does.
bool tile_product(Sketch& sketch, const Anatomy& anatomy);
/// Has the block's threads fill a shared cache, with vectors as long as its source allows.
void fill_cooperatively(Sketch& sketch, const StageHandle& cache, int64_t threads);

/// Gives each result, or vector of results, a thread; or several, which share its reduction.
void spread_over_threads(Sketch& sketch, const Anatomy& anatomy);

}  // namespace whet::rules
