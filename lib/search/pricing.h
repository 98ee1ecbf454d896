// What a candidate's memory counts for, beside its time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "journal.h"
#include "whet/codegen/program.h"
#include "workshop.h"

namespace whet {

/// What to rank `program` by, if it takes `ratio` of the yardstick's time. That is the ratio itself
/// except on a microcontroller, whose flash and RAM are paid for. There, unrolled code also waits
/// for the flash, which no count of instructions shows. A program that is slower than the yardstick
/// never ranks before it.
double with_price_of_memory(double ratio, const Program& program, const Program& yardstick);

/// The trials of earlier runs, each with what to rank it by for its ratio. A log has only times,
/// and a price takes compiling. So where memory has one, only the fastest few trials and the
/// `standing` trace are ranked, and the others are left with no ratio.
std::vector<Journal::Entry> with_prices_of_memory(std::vector<Journal::Entry> history,
                                                  const std::optional<std::string>& standing,
                                                  const Program& yardstick, Workshop& workshop,
                                                  const Deadline& deadline);

}  // namespace whet
