// What a candidate's memory counts for, beside its time.
#pragma once

#include "whet/codegen/program.h"

namespace whet {

/// What to rank `program` by, if it takes `ratio` of the yardstick's time. That is the ratio itself
/// except on a microcontroller, whose flash and RAM are paid for. There, unrolled code also waits
/// for the flash, which no count of instructions shows. A program that is slower than the yardstick
/// never ranks before it.
double with_price_of_memory(double ratio, const Program& program, const Program& yardstick);

}  // namespace whet
