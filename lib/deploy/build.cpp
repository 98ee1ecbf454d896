#include "whet/deploy/build.h"

#include <algorithm>
#include <map>

#include <tbb/parallel_for.h>

#include "memory_plan.h"
#include "whet/search/space.h"
#include "whet/support/error.h"
#include "whet/support/log.h"

namespace whet {
namespace {

struct Lowered {
  Selection selection;
  Kernel kernel;
};

/// Lowering is part of the test of a record, since some limits show only there.
Lowered lower_best(const Task& task, const Source& source) {
  const std::vector<Candidate> candidates =
      look_up(source.database, hashes_of(task.key), source.equality, source.target);
  for (const Candidate& candidate : candidates) {
    try {
      const Trace trace = parse_trace(candidate.record->trace);
      return {{trace, candidate},
              lower(replay(trace, task.workload), task.constants, source.target)};
    } catch (const UserError& error) {
      log::warning("{}: a stored trace no longer applies, so the next best is taken: {}", task.name,
                   error.what());
    }
  }
  const std::string miss =
      candidates.empty() ? explain_miss(source.database, task.key, source.equality, source.target)
                         : "none of its records applies";
  return in_context(task.name, [&] {
    const Proposal proposal = propose(task.workload, source.target);
    return Lowered{{proposal.trace, {}, miss},
                   lower(proposal.schedule, task.constants, source.target)};
  });
}

/// Gives every argument of every call its place.
class Linker {
 public:
  explicit Linker(const Model& model)
      : module_{.inputs = static_cast<int>(model.inputs.size()),
                .outputs = static_cast<int>(model.outputs.size())} {
    int buffer = 0;
    for (const auto* ports : {&model.inputs, &model.outputs}) {
      for (const Model::Port& port : *ports) {
        ports_.emplace(port.tensor, buffer++);
      }
    }
  }

  void reserve_constants(size_t bytes) { module_.constants.reserve(bytes); }

  void add(const Task& task, Kernel kernel) {
    const auto same = std::ranges::find(module_.functions, kernel.function);
    Module::Call call{static_cast<size_t>(same - module_.functions.begin())};
    if (same == module_.functions.end()) {
      module_.functions.push_back(std::move(kernel.function));
    }
    if (!ports_.contains(task.output)) {
      tensors_.emplace(task.output, allocate(task.workload.output_type().bytes()));
    }
    for (const TensorId tensor : task.inputs) {
      call.arguments.push_back(place_of(tensor));
    }
    call.arguments.push_back(place_of(task.output));
    call.arguments.push_back({module_.constants_buffer(), std::ssize(module_.constants)});
    call.arguments.push_back({module_.workspace_buffer(), allocate(kernel.workspace_bytes)});
    module_.constants += kernel.constants;
    module_.calls.push_back(std::move(call));
  }

  Module finish() && {
    const MemoryPlan plan = plan_memory(lifetimes_);
    for (Module::Call& call : module_.calls) {
      for (Module::Place& place : call.arguments) {
        place.offset =
            place.buffer == module_.workspace_buffer() ? plan.offsets[place.offset] : place.offset;
      }
    }
    module_.workspace_bytes = plan.bytes;
    return std::move(module_);
  }

 private:
  /// Until finish(), a place in the workspace holds the number of a lifetime as its offset.
  int64_t allocate(int64_t bytes) {
    lifetimes_.push_back({bytes, module_.calls.size(), module_.calls.size()});
    return std::ssize(lifetimes_) - 1;
  }

  Module::Place place_of(TensorId tensor) {
    if (const auto port = ports_.find(tensor); port != ports_.end()) {
      return {port->second};
    }
    lifetimes_[tensors_.at(tensor)].last = module_.calls.size();
    return {module_.workspace_buffer(), tensors_.at(tensor)};
  }

  Module module_;
  std::map<TensorId, int> ports_;
  std::map<TensorId, int64_t> tensors_;
  std::vector<Lifetime> lifetimes_;
};

}  // namespace

Selection select_schedule(const Task& task, const Source& source) {
  return lower_best(task, source).selection;
}

Build build_model(const Model& model, const Source& source) {
  std::vector<Lowered> lowered(model.tasks.size());
  tbb::parallel_for(size_t{0}, lowered.size(),
                    [&](size_t i) { lowered[i] = lower_best(model.tasks[i], source); });

  Linker linker(model);
  size_t constant_bytes = 0;
  for (const Lowered& each : lowered) {
    constant_bytes += each.kernel.constants.size();
  }
  linker.reserve_constants(constant_bytes);
  std::vector<Selection> selections;
  for (size_t i = 0; i < lowered.size(); ++i) {
    linker.add(model.tasks[i], std::move(lowered[i].kernel));
    selections.push_back(std::move(lowered[i].selection));
  }
  return {std::move(linker).finish(), std::move(selections)};
}

}  // namespace whet
