// A recipe for a schedule, and its one text form (docs/traces.md).
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "whet/schedule/schedule.h"

namespace whet {

/// A primitive's name and then its arguments. "$name" stands for a decision.
struct Instruction {
  std::vector<std::string> words;
  int line = 0;  ///< In the text that it was read from, if any.
};

using Decisions = std::map<std::string, int64_t, std::less<>>;

struct Trace {
  Decisions decisions;
  std::vector<Instruction> instructions;
};

std::string to_string(const Trace& trace);
/// Throws UserError, naming the line.
Trace parse_trace(std::string_view text);

/// Carries out one instruction. Throws UserError if it is illegal.
void apply(Schedule& schedule, const Instruction& instruction, const Decisions& decisions);

/// Depends on nothing but its arguments. Throws UserError, naming the line and the reason.
Schedule replay(const Trace& trace, const Workload& workload);

}  // namespace whet
