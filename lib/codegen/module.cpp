// A plan, or a kernel by itself, with each argument as an offset into a buffer of an EntryPoint.
#include <algorithm>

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

Module module_of(const Plan& plan) {
  Module module{.functions = plan.functions,
                .constants = plan.weights(),
                .workspace_bytes = plan.workspace_bytes};
  for (const Plan::Buffer& buffer : plan.buffers) {
    if (!buffer.is_in_workspace()) {
      int& count = buffer.kind == Plan::Buffer::Kind::Input ? module.inputs : module.outputs;
      ++count;
      module.port_bytes.push_back(buffer.lifetime.bytes);
    }
  }
  // A plan numbers its ports as an EntryPoint does.
  const auto in_buffer = [&](const Plan::Location& location) {
    const Plan::Buffer& buffer = plan.buffers[location.buffer];
    return buffer.is_in_workspace()
               ? Place{module.workspace_buffer(), buffer.offset + location.offset}
               : Place{static_cast<int32_t>(location.buffer), location.offset};
  };
  const auto in_weights = [&](size_t constant) {
    return Place{module.constants_buffer(), plan.constants[constant].offset};
  };
  for (const Plan::Step& step : plan.steps) {
    std::vector<Place> arguments;
    std::ranges::transform(step.inputs, std::back_inserter(arguments), in_buffer);
    arguments.push_back(in_buffer(step.output));
    arguments.push_back(in_weights(step.constants));
    arguments.push_back(in_buffer({step.scratch}));
    std::ranges::transform(step.tables, std::back_inserter(arguments), in_weights);
    module.calls.push_back({step.function, std::move(arguments)});
  }
  return module;
}

}  // namespace whet
