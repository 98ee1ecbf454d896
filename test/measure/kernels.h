// Small programs, sound and faulty, for a worker to run. They copy 32-bit elements from their input
// to their output, and may then misbehave.
#pragma once

#include <cstdint>

#include "whet/codegen/program.h"

namespace whet::testing {

enum class Quirk : int32_t {
  None,
  Traps,
  Hangs,
  ReadsPastInput,
  ReadsBeforeInput,
  WritesPastOutput,
  WritesPastWorkspace,
  WritesInput,
  WritesConstants,
  SkipsLastElement,
  NeedsCleanWorkspace,
  NeedsAlignedOutput,
  NeedsLargeStack,
  RejectsIndex,
  RejectsMovedConstants,  ///< Returns a status if they are not where they were in the last run.
  MarksThreeSteps,
  UsesTwoThreads,  ///< Each copies half.
};

struct Recipe {
  Quirk quirk = Quirk::None;
  int32_t elements = 16;
  int32_t idle_loops = 0;
};

Program program_of(const Recipe& recipe);

}  // namespace whet::testing
