#include "whet/deploy/build.h"

#include <algorithm>
#include <map>

#include <tbb/parallel_for.h>

#include "concatenation.h"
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
Lowered lower_best(const Task& task, const Source& source, const Storages& storages = {}) {
  const std::vector<Candidate> candidates =
      look_up(source.database, hashes_of(task.key), source.equality, source.target);
  for (const Candidate& candidate : candidates) {
    try {
      const Trace trace = parse_trace(candidate.record->trace);
      return {{trace, candidate},
              lower(replay(trace, task.workload), task.constants, source.target, storages)};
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
                   lower(proposal.schedule, task.constants, source.target, storages)};
  });
}

Lowered lower_in_model(const Task& task, const Source& source,
                       const std::map<TensorId, Part>& parts) {
  Storages storages;
  if (const auto part = parts.find(task.output); part != parts.end()) {
    storages[task.workload.tensor_of_stage(task.workload.stages.size() - 1)] = part->second.storage;
  }
  Lowered lowered = lower_best(task, source, storages);
  if (!task.inputs.empty() && parts.contains(task.inputs.front())) {
    lowered.kernel = {{.arguments = lowered.kernel.function.arguments}};  // Nothing is left to do.
  }
  return lowered;
}

/// Gives every argument of every call its place.
class Linker {
 public:
  Linker(const Model& model, const std::map<TensorId, Part>& parts)
      : parts_(parts),
        module_{.inputs = static_cast<int>(model.inputs.size()),
                .outputs = static_cast<int>(model.outputs.size())} {
    int buffer = 0;
    for (const auto* ports : {&model.inputs, &model.outputs}) {
      for (const Model::Port& port : *ports) {
        ports_.emplace(port.tensor, buffer++);
        module_.port_bytes.push_back(port.type.bytes());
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
    for (const TensorId tensor : task.inputs) {
      pass(call, tensor, 0);
    }
    pass(call, task.output, task.workload.output_type().bytes());
    call.arguments.push_back({module_.constants_buffer(), std::ssize(module_.constants)});
    pass_from_workspace(call, allocate(kernel.workspace_bytes), 0);
    module_.constants += kernel.constants;
    module_.calls.push_back(std::move(call));
  }

  Module finish() && {
    const MemoryPlan plan = plan_memory(lifetimes_);
    for (const auto& [call, argument, lifetime] : unplaced_) {
      module_.calls[call].arguments[argument].offset += plan.offsets[lifetime];
    }
    module_.workspace_bytes = plan.bytes;
    return std::move(module_);
  }

 private:
  /// An argument in the workspace, whose offset is not yet known.
  struct Unplaced {
    size_t call = 0;
    size_t argument = 0;
    size_t lifetime = 0;
  };

  size_t allocate(int64_t bytes) {
    lifetimes_.push_back({bytes, module_.calls.size(), module_.calls.size()});
    return lifetimes_.size() - 1;
  }

  void pass_from_workspace(Module::Call& call, size_t lifetime, int64_t offset) {
    lifetimes_[lifetime].last = module_.calls.size();
    unplaced_.push_back({module_.calls.size(), call.arguments.size(), lifetime});
    call.arguments.push_back({module_.workspace_buffer(), offset});
  }

  /// A tensor's life starts when it is first passed, which is when `bytes` matters.
  void pass(Module::Call& call, TensorId tensor, int64_t bytes, int64_t offset = 0) {
    if (const auto part = parts_.find(tensor); part != parts_.end()) {
      const Task& whole = *part->second.concatenation;
      pass(call, whole.output, whole.workload.output_type().bytes(), part->second.offset);
    } else if (const auto port = ports_.find(tensor); port != ports_.end()) {
      call.arguments.push_back({port->second, offset});
    } else {
      if (!tensors_.contains(tensor)) {
        tensors_.emplace(tensor, allocate(bytes));
      }
      pass_from_workspace(call, tensors_.at(tensor), offset);
    }
  }

  const std::map<TensorId, Part>& parts_;
  Module module_;
  std::map<TensorId, int> ports_;
  std::map<TensorId, size_t> tensors_;  ///< To their lifetimes.
  std::vector<Unplaced> unplaced_;
  std::vector<Lifetime> lifetimes_;
};

}  // namespace

Selection select_schedule(const Task& task, const Source& source) {
  return lower_best(task, source).selection;
}

Build build_model(const Model& model, const Source& source) {
  // A part may start anywhere, and a GPU's kernels count on aligned arguments.
  const auto parts = source.target.is_gpu() ? std::map<TensorId, Part>() : parts_in_place(model);
  std::vector<Lowered> lowered(model.tasks.size());
  tbb::parallel_for(size_t{0}, lowered.size(),
                    [&](size_t i) { lowered[i] = lower_in_model(model.tasks[i], source, parts); });

  Linker linker(model, parts);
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
