#include "chooser.h"

#include <algorithm>

#include "whet/lower/lead.h"
#include "whet/search/space.h"
#include "whet/support/log.h"

namespace whet {

Chooser::Chooser(const Assignment& assignment, const Model& model, const Source& source,
                 const Deadline& deadline, Thrift thrift, std::set<std::string> rejected)
    : assignment_(assignment),
      source_(source),
      deadline_(deadline),
      selection_{.rejected = std::move(rejected), .thrift = thrift} {
  const std::vector<Candidate> candidates = records_of(task());
  if (take_any(candidates, std::identity())) {
    return;
  }
  if (!task().alternative.empty() && borrow_from(model.tasks[task().origins.front()])) {
    selection_.is_borrowed = true;
    return;
  }
  selection_.trace = in_context(
      task().name, [&] { return propose_thrifty(assignment, source.target, thrift).trace; });
  selection_.miss = why_no_record(!candidates.empty());
}

Implementation Chooser::implementation() && {
  if (!kernel_) {
    kernel_ = in_context(task().name, [&] { return lower_trace(selection_.trace); });
  }
  const bool saves_workspace =
      source_.ceilings.workspace || capabilities_of(source_.target).has_little_memory;
  std::vector<int64_t> leads =
      saves_workspace ? ir::leads_of(kernel_->function) : std::vector<int64_t>();
  return {selection_.trace, *std::move(kernel_), std::move(leads)};
}

std::vector<Candidate> Chooser::records_of(const Task& any) const {
  return look_up(source_.database, hashes_of(any.key), source_.equality, source_.target);
}

/// Only the decisions in which the search left the formula carry over to other sizes.
bool Chooser::borrow_from(const Task& origin) {
  return take_any(records_of(origin), [&](Trace trace) {
    const Decisions usual = propose(origin.workload, source_.target).trace.decisions;
    std::erase_if(trace.decisions,
                  [&](const auto& each) { return std::ranges::count(usual, each) > 0; });
    return propose(assignment_, source_.target, trace.decisions).trace;
  });
}

bool Chooser::take_any(std::span<const Candidate> candidates, const Adaptation& adapt) {
  return std::ranges::any_of(candidates, [&](const Candidate& each) { return take(each, adapt); });
}

/// Lowering is part of the test of a record, since some limits show only there.
bool Chooser::take(const Candidate& candidate, const Adaptation& adapt) {
  if (selection_.rejected.contains(candidate.record->trace)) {
    return false;
  }
  try {
    selection_.trace = adapt(parse_trace(candidate.record->trace));
    if (!is_thrifty(selection_.trace.decisions, selection_.thrift)) {
      return false;
    }
    kernel_ = lower_trace(selection_.trace);
    selection_.candidate = candidate;
    return true;
  } catch (const UserError& error) {
    log::warning("{}: a stored trace no longer applies, so the next best is taken: {}", task().name,
                 error.what());
    return false;
  }
}

Kernel Chooser::lower_trace(const Trace& trace) const {
  deadline_.enforce();
  Kernel kernel = lower(replay(trace, task().workload), task().constants, source_.target,
                        assignment_.interface, largest_function, deadline_);
  page_out_constants(task());
  return kernel;
}

std::string Chooser::why_no_record(bool has_candidates) const {
  if (!selection_.rejected.empty()) {
    return "its records failed the check";
  }
  if (!has_candidates) {
    return explain_miss(source_.database, task().key, source_.equality, source_.target);
  }
  return selection_.thrift == Thrift::None ? "none of its records applies"
                                           : "its records take too much memory";
}

}  // namespace whet
