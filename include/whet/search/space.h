// The schedules worth trying. Rules write a trace, asking at each open question for a decision;
// so a trace is varied by changing its decisions and running the rules again.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "whet/plan/outline.h"
#include "whet/schedule/trace.h"
#include "whet/search/thrift.h"
#include "whet/support/random.h"

namespace whet {

/// A question that the rules asked, given the decisions before it.
struct Choice {
  std::string name;
  std::vector<int64_t> options;
  /// Whether it is about a stage that the schedule has added to the workload's, such as a cache.
  bool is_auxiliary = false;
};

struct Proposal {
  Trace trace;
  Schedule schedule;
  std::vector<Choice> choices;
};

/// Each decision is the option nearest to the `wanted` one; failing that a random one, if there is
/// a source; and failing that what a formula over registers and caches suggests. Throws UserError
/// if the decisions lead past a limit, which the formula's never do.
Proposal propose(const Assignment& assignment, const Target& target, const Decisions& wanted = {},
                 Random* random = nullptr);
/// The formula's decisions, as far as they are thrifty enough.
Proposal propose_thrifty(const Assignment& assignment, const Target& target, Thrift thrift);

/// For a workload whose tensors are all dense.
Proposal propose(const Workload& workload, const Target& target, const Decisions& wanted = {},
                 Random* random = nullptr);

}  // namespace whet
