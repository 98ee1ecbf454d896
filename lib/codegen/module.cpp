// A plan, or a kernel by itself, with each argument as an offset into a buffer of an EntryPoint.
#include <algorithm>
#include <array>
#include <map>

#include "whet/codegen/codegen.h"
#include "whet/plan/plan.h"

namespace whet {

Module module_of(Kernel kernel) {
  const ir::Signature signature = kernel.function.signature;
  Module module{.inputs = signature.inputs,
                .outputs = 1,
                .constants = std::move(kernel.constants),
                .workspace_bytes = kernel.workspace_bytes};
  // Up to the tables, the buffers of such a module are the kernel's arguments.
  std::vector<Place>& arguments = module.calls.emplace_back().arguments;
  for (int buffer = 0; buffer <= signature.workspace(); ++buffer) {
    arguments.push_back({buffer});
  }
  for (const Rope& table : kernel.tables) {
    module.constants.pad(buffer_alignment);
    arguments.push_back({module.constants_buffer(), module.constants.size()});
    module.constants.append(table);
  }
  module.functions.push_back(std::move(kernel.function));
  return module;
}

namespace {

Module module_of(const Plan& plan, const Rope& weights, const std::map<Hash, int64_t>& offsets) {
  Module module{.functions = plan.functions,
                .constants = weights,
                .workspace_bytes = plan.workspace_bytes,
                .size_table = plan.size_table};
  std::ranges::transform(plan.listed_sizes, std::back_inserter(module.listed_sizes),
                         &NamedSize::value);
  for (const Plan::Buffer& buffer : plan.buffers) {
    if (!buffer.is_in_workspace()) {
      int& count = buffer.kind == Plan::Buffer::Kind::Input ? module.inputs : module.outputs;
      ++count;
      module.port_bytes.push_back(buffer.lifetime.bytes);
    }
  }
  // A plan numbers its ports as an EntryPoint does, but has no buffer for the sizes.
  const int size_arrays = plan.size_table.varies() ? 1 : 0;
  module.inputs += size_arrays;
  const auto in_buffer = [&](const Plan::Location& location) {
    const Plan::Buffer& buffer = plan.buffers[location.buffer];
    const int skipped = buffer.kind == Plan::Buffer::Kind::Output ? size_arrays : 0;
    return buffer.is_in_workspace()
               ? Place{module.workspace_buffer(), buffer.offset + location.offset}
               : Place{static_cast<int32_t>(location.buffer) + skipped, location.offset};
  };
  const auto in_weights = [&](size_t constant) {
    return Place{module.constants_buffer(), offsets.at(plan.constants[constant].hash)};
  };
  for (const Plan::Step& step : plan.steps) {
    std::vector<Place> arguments;
    std::ranges::transform(step.inputs, std::back_inserter(arguments), in_buffer);
    arguments.push_back(in_buffer(step.output));
    arguments.push_back(in_weights(step.constants));
    arguments.push_back(in_buffer({step.scratch}));
    std::ranges::transform(step.tables, std::back_inserter(arguments), in_weights);
    const Task& task = plan.outline.assignments[module.calls.size()].task;
    module.calls.push_back({step.function, std::move(arguments), task.sizes, task.size_class});
  }
  return module;
}

}  // namespace

std::vector<Module> modules_of(std::span<const Plan* const> plans) {
  Rope weights;
  std::map<Hash, int64_t> offsets;
  for (const Plan* plan : plans) {
    for (const Plan::Constant& constant : plan->constants) {
      if (offsets.emplace(constant.hash, weights.size()).second) {
        weights.append(constant.bytes);
        weights.pad(buffer_alignment);
      }
    }
  }
  std::vector<Module> modules;
  modules.reserve(plans.size());
  for (const Plan* plan : plans) {
    modules.push_back(module_of(*plan, weights, offsets));
  }
  return modules;
}

Module module_of(const Plan& plan) {
  return std::move(modules_of(std::array{&plan}).front());
}

}  // namespace whet
