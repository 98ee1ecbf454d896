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
  for (const Module::Argument& argument : std::get<Module::Call>(module.steps.front()).arguments) {
    text += fmt::format(" {}", argument.offset.fixed());
  }
  return Hash::of(text);
}

}  // namespace

void StepRunner::prepare(const Plan& plan) {
  std::vector<std::pair<Module, Program*>> missing;
  steps_.clear();
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    Module module = module_of(plan.kernel_of(step));
    const Hash key = key_of(module);
    std::string text = key.hex();
    for (const size_t constant : plan.steps[step].all_constants()) {
      text += plan.constants[constant].hash.hex();
    }
    steps_.push_back(
        {key,
         Hash::of(text),
         {.constants = std::exchange(module.constants, {}),
          .workspace_bytes = static_cast<uint64_t>(std::exchange(module.workspace_bytes, 0))}});
    if (const auto [entry, is_new] = code_.try_emplace(key); is_new) {
      missing.emplace_back(std::move(module), &entry->second);
    }
  }
  tbb::parallel_for_each(missing, [&](std::pair<Module, Program*>& each) {
    *each.second = compiler_.compile(std::move(each.first), deadline_);
  });
  for (auto& [code, fingerprint, program] : steps_) {
    const Program data = std::exchange(program, code_.at(code));
    program.constants = data.constants;
    program.workspace_bytes += data.workspace_bytes;
  }
}

StepResult StepRunner::attempt(const Problem& problem, const Program& program) {
  const RunOutcome outcome = worker_.try_run(problem, program);
  if (std::string fault = fault_of(outcome); !fault.empty()) {
    return fault;
  }
  return std::get<RunResult>(outcome).outputs.front();
}

StepResult StepRunner::run(const Assignment& assignment, size_t step, const Arguments& arguments) {
  StepResult result = naming_if_too_large(assignment.task.name, [&] {
    return attempt(laid_out({arguments.inputs}, assignment, arguments.run), steps_[step].program);
  });
  if (auto* output = std::get_if<Tensor>(&result)) {
    *output = as_meant(*output, assignment.output(), assignment.interface)
                  .reshaped(assignment.task.output_type_in(arguments.run).shape);
  }
  return result;
}

StepResult StepRunner::run(const RoutineCall& call, const RoutineArguments& arguments) {
  const std::pair key(call.routine, call.scratch_bytes);
  if (!routines_.contains(key)) {
    routines_.emplace(key, compiler_.compile(module_of(call), deadline_));
  }
  Problem problem{arguments.inputs, {arguments.output}};
  problem.inputs.push_back(as_input(arguments.numbers));
  return naming_if_too_large(call.routine->name,
                             [&] { return attempt(problem, routines_.at(key)); });
}

}  // namespace whet
