#include "whet/deploy/build.h"

#include <algorithm>

#include <tbb/parallel_for.h>

#include "weight_store.h"
#include "whet/search/space.h"
#include "whet/support/error.h"
#include "whet/support/log.h"

namespace whet {
namespace {

/// Chooses the schedule of one assignment.
class Chooser {
 public:
  Chooser(const Assignment& assignment, const Source& source, const Deadline& deadline,
          std::set<std::string> rejected = {})
      : assignment_(assignment), source_(source), deadline_(deadline) {
    selection_.rejected = std::move(rejected);
    const std::vector<Candidate> candidates =
        look_up(source.database, hashes_of(task().key), source.equality, source.target);
    if (std::ranges::none_of(candidates, [&](const Candidate& each) { return take(each); })) {
      selection_.trace =
          in_context(task().name, [&] { return propose(assignment, source.target).trace; });
      selection_.miss = why_no_record(!candidates.empty());
    }
  }

  const Selection& selection() const { return selection_; }

  Implementation implementation() && {
    if (!kernel_) {
      kernel_ = in_context(task().name, [&] { return lower_trace(selection_.trace); });
    }
    return {selection_.trace, *std::move(kernel_)};
  }

 private:
  const Task& task() const { return assignment_.task; }

  /// Lowering is part of the test of a record, since some limits show only there.
  bool take(const Candidate& candidate) {
    if (selection_.rejected.contains(candidate.record->trace)) {
      return false;
    }
    try {
      selection_.trace = parse_trace(candidate.record->trace);
      kernel_ = lower_trace(selection_.trace);
      selection_.candidate = candidate;
      return true;
    } catch (const UserError& error) {
      log::warning("{}: a stored trace no longer applies, so the next best is taken: {}",
                   task().name, error.what());
      return false;
    }
  }

  Kernel lower_trace(const Trace& trace) const {
    deadline_.enforce();
    Kernel kernel = lower(replay(trace, task().workload), task().constants, source_.target,
                          assignment_.interface, largest_function, deadline_);
    page_out_constants(task());
    return kernel;
  }

  std::string why_no_record(bool has_candidates) const {
    if (!selection_.rejected.empty()) {
      return "its records failed the check";
    }
    return has_candidates
               ? "none of its records applies"
               : explain_miss(source_.database, task().key, source_.equality, source_.target);
  }

  const Assignment& assignment_;
  const Source& source_;
  Deadline deadline_;
  Selection selection_;
  std::optional<Kernel> kernel_;  ///< Of the record that was taken.
};

}  // namespace

int64_t Build::rejections() const {
  int64_t count = 0;
  for (const Selection& selection : selections) {
    count += std::ssize(selection.rejected);
  }
  return count;
}

Build build_model(const Model& model, const Source& source, const Deadline& deadline) {
  Outline outline = outline_of(model, capabilities_of(source.target));
  const size_t count = outline.assignments.size();
  WeightStore store(deadline);
  std::vector<Selection> selections(count);
  std::vector<Implementation> implementations(count);
  tbb::parallel_for(size_t{0}, count, [&](size_t i) {
    Chooser chooser(outline.assignments[i], source, deadline);
    selections[i] = chooser.selection();
    implementations[i] = std::move(chooser).implementation();
    store.take_in(implementations[i].kernel);
  });
  return {make_plan(model, std::move(outline), std::move(implementations)), std::move(selections)};
}

Build give_way(const Build& build, size_t step, const Model& model, const Source& source) {
  const Plan& plan = build.plan;
  std::vector<Selection> selections = build.selections;
  ensure(!selections[step].is_default(), "the default schedule has nothing to give way to");
  std::set<std::string> rejected = selections[step].rejected;
  rejected.insert(selections[step].candidate.record->trace);
  Chooser chooser(plan.outline.assignments[step], source, {}, std::move(rejected));
  selections[step] = chooser.selection();

  std::vector<Implementation> implementations;
  implementations.reserve(plan.steps.size());
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    implementations.push_back({plan.steps[i].trace, plan.kernel_of(i)});
  }
  implementations[step] = std::move(chooser).implementation();
  return {make_plan(model, plan.outline, std::move(implementations)), std::move(selections)};
}

Selection select_schedule(const Assignment& assignment, const Source& source) {
  return Chooser(assignment, source, {}).selection();
}

std::vector<Selection> select_schedules(const Model& model, const Source& source) {
  const Outline outline = outline_of(model, capabilities_of(source.target));
  std::vector<Selection> selections(outline.assignments.size());
  for (const TaskGroup& group : group_tasks(outline.assignments, source.equality)) {
    const Selection selection = select_schedule(outline.assignments[group.front()], source);
    for (const size_t place : group) {
      selections[place] = selection;
    }
  }
  return by_task(selections, model, outline);
}

std::vector<Selection> by_task(std::span<const Selection> selections, const Model& model,
                               const Outline& outline) {
  std::vector<Selection> of_tasks;
  for (const Writers& writers : writers_of(model, outline)) {
    if (writers.own) {
      of_tasks.push_back(selections[*writers.own]);
      continue;
    }
    Match worst = Match::Model;
    for (const size_t part : writers.of_parts) {
      worst = std::max(worst, selections[part].candidate.match);
    }
    of_tasks.push_back({.candidate = {.match = worst}, .is_in_place = true});
  }
  return of_tasks;
}

const Selection& worst_of(const TaskGroup& group, std::span<const Selection> of_tasks) {
  // One with a kernel says more than one without.
  const auto rank = [&](size_t task) {
    return std::pair(of_tasks[task].is_default(), !of_tasks[task].is_in_place);
  };
  return of_tasks[*std::ranges::max_element(group, {}, rank)];
}

}  // namespace whet
