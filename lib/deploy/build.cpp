#include "whet/deploy/build.h"

#include <algorithm>

#include <tbb/parallel_for.h>

#include "chooser.h"
#include "fitting.h"
#include "weight_store.h"
#include "whet/deploy/choices.h"
#include "whet/support/error.h"

namespace whet {
namespace {

/// From one for each assignment of the variant's outline to one for each of the model's own tasks.
std::vector<Selection> by_task(std::span<const Selection> selections, const Variant& variant,
                               const Outline& outline) {
  const std::vector<Writers> all_writers = writers_of(variant.model, outline);
  std::vector<Selection> of_tasks;
  for (const size_t place : variant.places_of_origins()) {
    const Writers& writers = all_writers[place];
    Match worst = Match::Model;
    for (const size_t part : writers.of_parts) {
      worst = std::max(worst, selections[part].candidate.match);
    }
    of_tasks.push_back(writers.own ? selections[*writers.own]
                                   : Selection{.candidate = {.match = worst}, .is_in_place = true});
    if (const Task& task = variant.model.tasks[place]; !task.alternative.empty()) {
      of_tasks.back().stand_in = task;
    }
  }
  return of_tasks;
}

}  // namespace

int64_t Build::rejections() const {
  int64_t count = has_lost_alternatives ? 1 : 0;
  for (const Selection& selection : selections) {
    count += std::ssize(selection.rejected);
  }
  return count;
}

Build build_model(const Model& model, const Source& source, const Deadline& deadline) {
  return source.ceilings.exist()
             ? build_under_ceilings(model, source, deadline)
             : build_variant(variant_of(model, source, deadline), model, source, deadline);
}

std::vector<Build> build_editions(const Model& model, std::span<const Source> sources) {
  std::vector<Build> builds;
  for (Source source : sources) {
    source.shares_weights = sources.size() > 1;
    builds.push_back(build_model(model, source));
  }
  return builds;
}

Build build_variant(Variant variant, const Model& model, const Source& source,
                    const Deadline& deadline) {
  Outline outline = outline_of(variant.model, capabilities_of(source.target));
  for (Assignment& assignment : outline.assignments) {
    assignment.interface.shares_tables |= source.shares_weights;
    assignment.interface.has_plain_tables |= source.shares_weights;
  }
  const size_t count = outline.assignments.size();
  WeightStore store(deadline);
  std::vector<Selection> selections(count);
  std::vector<Implementation> implementations(count);
  tbb::parallel_for(size_t{0}, count, [&](size_t i) {
    Chooser chooser(outline.assignments[i], model, source, deadline);
    selections[i] = chooser.selection();
    implementations[i] = std::move(chooser).implementation();
    store.take_in(implementations[i].kernel);
  });
  Plan plan = make_plan(variant.model, std::move(outline), std::move(implementations));
  return {std::make_shared<const Variant>(std::move(variant)), std::move(plan),
          std::move(selections)};
}

Build give_way(const Build& build, size_t step, const Model& model, const Source& source) {
  const Plan& plan = build.plan;
  std::vector<Selection> selections = build.selections;
  ensure(!selections[step].is_default(), "the default schedule has nothing to give way to");
  std::set<std::string> rejected = selections[step].rejected;
  rejected.insert(selections[step].candidate.record->trace);
  Chooser chooser(plan.outline.assignments[step], model, source, {}, selections[step].thrift,
                  std::move(rejected));
  selections[step] = chooser.selection();

  std::vector<Implementation> implementations;
  implementations.reserve(plan.steps.size());
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    implementations.push_back({plan.steps[i].trace, plan.kernel_of(i), plan.steps[i].leads});
  }
  implementations[step] = std::move(chooser).implementation();
  return {build.variant, make_plan(build.variant->model, plan.outline, std::move(implementations)),
          std::move(selections), build.has_lost_alternatives};
}

Selection select_schedule(const Assignment& assignment, const Model& model, const Source& source) {
  return Chooser(assignment, model, source, {}).selection();
}

std::vector<Selection> select_schedules(const Model& model, const Source& source) {
  if (source.ceilings.exist()) {
    return by_task(build_model(model, source));
  }
  const Variant variant = variant_of(model, source);
  const Outline outline = outline_of(variant.model, capabilities_of(source.target));
  std::vector<Selection> selections(outline.assignments.size());
  for (const TaskGroup& group : group_tasks(outline.assignments, source.equality)) {
    const Selection selection = select_schedule(outline.assignments[group.front()], model, source);
    for (const size_t place : group) {
      selections[place] = selection;
    }
  }
  return by_task(selections, variant, outline);
}

std::vector<Selection> by_task(const Build& build) {
  return by_task(build.selections, *build.variant, build.plan.outline);
}

const Selection& worst_of(const TaskGroup& group, std::span<const Selection> of_tasks) {
  // One with a kernel says more than one without.
  const auto rank = [&](size_t task) {
    return std::pair(of_tasks[task].is_default(), !of_tasks[task].is_in_place);
  };
  return of_tasks[*std::ranges::max_element(group, {}, rank)];
}

}  // namespace whet
