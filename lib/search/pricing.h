// What a candidate's memory counts for, beside its time.
#pragma once

#include "whet/codegen/program.h"

namespace whet {

/// The factor by which `program` must be quicker than `yardstick` to be as good. It is 1 except on
/// a microcontroller, whose flash and RAM are paid for. There, unrolled code also waits for the
/// flash, which no count of instructions shows.
double handicap_of(const Program& program, const Program& yardstick);

}  // namespace whet
