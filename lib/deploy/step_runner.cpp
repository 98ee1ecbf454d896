#include "step_runner.h"

#include <fmt/format.h>
#include <tbb/parallel_for_each.h>

#include "whet/deploy/check.h"
#include "whet/lower/hash.h"
#include "whet/plan/layouts.h"
#include "whet/search/problem.h"

namespace whet {
namespace {

/// All that the code of a module of one call is made from.
Hash key_of(const Module& module) {
  std::string text = ir::hash_of(module.functions.front()).hex();
  for (const Place& argument : module.calls.front().arguments) {
    text += fmt::format(" {}", argument.offset);
  }
  return Hash::of(text);
}

}  // namespace

void StepRunner::prepare(const Plan& plan) {
  std::vector<std::pair<Module, Program*>> missing;
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    Module module = module_of(plan.kernel_of(step));
    if (const auto [entry, is_new] = code_.try_emplace(key_of(module)); is_new) {
      module.constants = {};
      module.workspace_bytes = 0;
      missing.emplace_back(std::move(module), &entry->second);
    }
  }
  tbb::parallel_for_each(missing, [&](std::pair<Module, Program*>& each) {
    *each.second = compiler_.compile(std::move(each.first), deadline_);
  });
}

StepResult StepRunner::run(const Plan& plan, size_t step, const Arguments& arguments) {
  const Assignment& assignment = plan.outline.assignments[step];
  const Module module = module_of(plan.kernel_of(step));
  Program program = code_.at(key_of(module));
  program.constants = module.constants;
  program.workspace_bytes += module.workspace_bytes;

  const RunOutcome outcome =
      worker_.try_run(laid_out({arguments.inputs}, assignment, arguments.run), program);
  if (std::string fault = fault_of(outcome); !fault.empty()) {
    return fault;
  }
  const Tensor& output = std::get<RunResult>(outcome).outputs.front();
  return as_meant(output, assignment.output(), assignment.interface)
      .reshaped(assignment.task.output_type_in(arguments.run).shape);
}

Hash StepRunner::fingerprint(const Plan& plan, size_t step) {
  std::string text = key_of(module_of(plan.kernel_of(step))).hex();
  for (const size_t constant : plan.steps[step].all_constants()) {
    text += plan.constants[constant].hash.hex();
  }
  return Hash::of(text);
}

}  // namespace whet
