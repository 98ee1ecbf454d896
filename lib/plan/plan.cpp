#include "whet/plan/plan.h"

#include <algorithm>
#include <map>

#include "buffers.h"
#include "whet/lower/hash.h"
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

}  // namespace

Plan make_plan(const Model& model, Outline outline, std::vector<Implementation> implementations) {
  ensure(implementations.size() == outline.assignments.size(), "an assignment has no kernel");
  Plan plan{.outline = std::move(outline),
            .size_table = model.sizes,
            .listed_sizes = model.listed_sizes()};
  Pool<ir::Function> functions;
  Pool<Plan::Constant> constants;
  Buffers buffers(model, plan.outline);
  for (size_t number = 0; number < implementations.size(); ++number) {
    const Task& task = plan.outline.assignments[number].task;
    auto& [trace, kernel] = implementations[number];
    Plan::Step& step = plan.steps.emplace_back(Plan::Step{std::move(trace)});

    const Hash code = ir::hash_of(kernel.function);
    step.function = functions.add(code, std::move(kernel.function));
    for (const TensorId input : task.inputs) {
      step.inputs.push_back(buffers.locate(input, number));
    }
    step.output = buffers.locate(task.output, number);
    step.scratch = buffers.add_scratch(task.name, kernel.workspace_bytes, number);
    step.constants = add_constant(constants, std::move(kernel.constants));
    for (Rope& table : kernel.tables) {
      step.tables.push_back(add_constant(constants, std::move(table)));
    }
  }
  plan.functions = std::move(functions).values();
  plan.constants = one_after_another(std::move(constants).values());
  std::move(buffers).finish(plan);
  return plan;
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
    return other.is_in_workspace() && other.lifetime.first > buffer.lifetime.last &&
           other.offset < buffer.offset + buffer.lifetime.bytes &&
           buffer.offset < other.offset + other.lifetime.bytes;
  };
  return std::ranges::none_of(buffers, overwrites);
}

}  // namespace whet
