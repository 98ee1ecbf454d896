#include "whet/plan/plan.h"

#include <algorithm>
#include <map>

#include "buffers.h"
#include "whet/lower/hash.h"
#include "whet/support/cases.h"
#include "whet/support/error.h"
#include "whet/support/rope.h"

namespace whet {
namespace {

/// Holds each value once. Values with one hash are the same.
template <typename Value>
class Pool {
 public:
  /// Returns the value's place.
  size_t add(const Hash& hash, Value value) {
    const auto [entry, is_new] = places_.emplace(hash, values_.size());
    if (is_new) {
      values_.push_back(std::move(value));
    }
    return entry->second;
  }

  std::vector<Value> values() && { return std::move(values_); }

 private:
  std::map<Hash, size_t> places_;
  std::vector<Value> values_;
};

size_t add_constant(Pool<Plan::Constant>& pool, Rope bytes) {
  const Hash hash = hash_of(bytes);
  return pool.add(hash, {std::move(bytes), hash});
}

/// In the order of first use, so that a run reads the weights from their start to their end.
std::vector<Plan::Constant> one_after_another(std::vector<Plan::Constant> constants) {
  int64_t end = 0;
  for (Plan::Constant& constant : constants) {
    constant.offset = end;
    end = round_up(end + constant.bytes.size(), buffer_alignment);
  }
  return constants;
}

std::vector<Plan::Moment> course_of(const Outline& outline, const Flow& flow) {
  std::vector<Plan::Moment> course;
  size_t step = 0;
  for (size_t section = 0; section <= flow.junctions.size(); ++section) {
    while (step < outline.assignments.size() && outline.assignments[step].task.section == section) {
      course.push_back({.number = step++});
    }
    if (section < flow.junctions.size()) {
      course.push_back({.is_junction = true, .number = section});
    }
  }
  ensure(step == outline.assignments.size(), "tasks are out of the order of their sections");
  return course;
}

class Planner {
 public:
  Planner(const Model& model, Outline outline)
      : plan_{.outline = std::move(outline),
              .flow = model.flow,
              .course = course_of(plan_.outline, model.flow),
              .state_offsets = model.state_offsets(),
              .size_table = model.sizes,
              .listed_sizes = model.listed_sizes()},
        buffers_(model, plan_.outline, plan_.course.size()) {
    for (const auto& [tensor, values] : model.flow.constants) {
      buffers_.add_constant(tensor, values, add_constant(constants_, Rope(values.shared_bytes())));
    }
  }

  Plan make(std::vector<Implementation> implementations) && {
    for (size_t moment = 0; moment < plan_.course.size(); ++moment) {
      const auto [is_junction, number] = plan_.course[moment];
      if (is_junction) {
        add_passage(plan_.flow.junctions[number], moment);
      } else {
        add_step(plan_.outline.assignments[number].task, std::move(implementations[number]),
                 moment);
      }
    }
    plan_.functions = std::move(functions_).values();
    plan_.constants = one_after_another(std::move(constants_).values());
    std::move(buffers_).finish(plan_);
    return std::move(plan_);
  }

 private:
  void add_step(const Task& task, Implementation implementation, size_t moment) {
    auto& [trace, kernel, leads] = implementation;
    Plan::Step& step = plan_.steps.emplace_back(Plan::Step{std::move(trace)});
    const Hash code = ir::hash_of(kernel.function);
    step.function = functions_.add(code, std::move(kernel.function));
    for (const TensorId input : task.inputs) {
      step.inputs.push_back(buffers_.locate(input, moment));
    }
    step.output = buffers_.locate(task.output, moment);
    step.leads = std::move(leads);
    buffers_.allow_overlap(step, moment);
    step.scratch = buffers_.add_scratch(task.name, kernel.workspace_bytes, moment);
    step.constants = add_constant(constants_, std::move(kernel.constants));
    for (Rope& table : kernel.tables) {
      step.tables.push_back(add_constant(constants_, std::move(table)));
    }
  }

  void add_passage(const Junction& junction, size_t moment) {
    Plan::Passage& passage = plan_.passages.emplace_back();
    const auto locate_inputs = [&] {
      for (const TensorId input : plan_.flow.inputs_of(junction)) {
        passage.inputs.push_back(buffers_.locate(input, moment));
      }
    };
    match(
        junction,
        [&](const RoutineCall& call) {
          locate_inputs();
          passage.output = buffers_.locate(call.output.tensor, moment);
          passage.scratch =
              buffers_.add_scratch(std::string(call.routine->name), call.scratch_bytes, moment);
        },
        [&](const Measurement&) { locate_inputs(); },
        [&](LoopStart) { buffers_.start_loop(moment); },
        [&](LoopEnd) { buffers_.end_loop(moment); });
  }

  Plan plan_;
  Pool<ir::Function> functions_;
  Pool<Plan::Constant> constants_;
  Buffers buffers_;
};

}  // namespace

Plan make_plan(const Model& model, Outline outline, std::vector<Implementation> implementations) {
  ensure(implementations.size() == outline.assignments.size(), "an assignment has no kernel");
  return Planner(model, std::move(outline)).make(std::move(implementations));
}

std::vector<size_t> Plan::moments_of_steps() const {
  std::vector<size_t> moments;
  for (size_t moment = 0; moment < course.size(); ++moment) {
    if (!course[moment].is_junction) {
      moments.push_back(moment);
    }
  }
  return moments;
}

std::vector<size_t> Plan::Step::all_constants() const {
  std::vector<size_t> all = tables;
  all.insert(all.begin(), constants);
  return all;
}

Rope Plan::weights() const {
  Rope all;
  for (const Constant& constant : constants) {
    all.append(constant.bytes);
    all.pad(buffer_alignment);
  }
  return all;
}

Kernel Plan::kernel_of(size_t step) const {
  const Step& call = steps[step];
  Kernel kernel{.function = functions[call.function],
                .constants = constants[call.constants].bytes,
                .workspace_bytes = buffers[call.scratch].lifetime.bytes};
  for (const size_t table : call.tables) {
    kernel.tables.push_back(constants[table].bytes);
  }
  return kernel;
}

bool Plan::lasts_to_the_end(const Buffer& buffer) const {
  const auto overwrites = [&](const Buffer& other) {
    return other.is_in_workspace() && other.lifetime.first >= buffer.lifetime.last &&
           other.lifetime.first > buffer.lifetime.first &&
           other.offset < buffer.offset + buffer.lifetime.bytes &&
           buffer.offset < other.offset + other.lifetime.bytes;
  };
  return std::ranges::none_of(buffers, overwrites);
}

}  // namespace whet
