#include "step_check.h"

#include <algorithm>
#include <cmath>

#include <tbb/parallel_invoke.h>

#include "alternative_check.h"
#include "step_runner.h"
#include "whet/deploy/check.h"
#include "whet/lower/hash.h"
#include "whet/search/problem.h"
#include "whet/support/error.h"
#include "whet/support/log.h"
#include "whet/workload/evaluate.h"
#include "whet/workload/slack.h"

namespace whet {
namespace {

bool is_finite(const Tensor& input) {
  for (int64_t i = 0, size = input.size(); i < size; ++i) {
    if (!std::isfinite(input.number(i))) {
      return false;
    }
  }
  return true;
}

/// Empty if `got` is right.
std::string fault_in(const Tensor& got, const Task& task, const std::function<bool()>& spreads_nan,
                     const Problem& problem) {
  const Tensor& expected = problem.expected.front();
  Tolerance tolerance{.sets_outliers_apart = true};
  if (compare(got, expected, tolerance).fault.empty() ||
      (!std::ranges::all_of(problem.inputs, is_finite) && spreads_nan())) {
    return "";
  }
  // The data may be such that rounding alone explains it.
  const std::vector<double> slack = rounding_slack(task.workload, problem.inputs, task.constants);
  tolerance.slack = slack;
  return compare(got, expected, tolerance).fault;
}

/// Nothing if the inputs lead to an index that is out of range.
template <typename Make>
std::optional<Problem> unless_bad_index(Make make) {
  try {
    return make();
  } catch (const UserError&) {
    return std::nullopt;
  }
}

class StepChecker {
 public:
  StepChecker(const Model& model, const Source& source, Build& build, Worker& worker,
              const Deadline& deadline)
      : original_(model),
        model_(build.variant->model),
        source_(source),
        build_(build),
        deadline_(deadline),
        runner_(source.target, worker, deadline),
        writers_(writers_of(model_, build.plan.outline)),
        readers_(readers_in(model_)) {
    runner_.prepare(build.plan);
  }

  /// Empty unless each run has one.
  std::vector<Witness> witnesses_of(std::span<const Samples> samples) {
    std::vector<Witness> witnesses;
    for (const auto& [run, sets] : samples) {
      run_ = run;
      if (model_.sizes.varies()) {
        log::detail("checking the kernels at {}", model_.sizes.text_of(run));
      }
      right_in_run_.clear();
      std::optional<Witness> witness;
      for (auto set = sets.begin(); !witness && set != sets.end(); ++set) {
        witness = walk(*set, set + 1 == sets.end());
      }
      if (!witness) {
        return {};
      }
      witnesses.push_back(*std::move(witness));
    }
    return witnesses;
  }

 private:
  /// Of a step's code, and of what it should compute.
  using Identity = std::pair<Hash, Hash>;

  /// Gives up at an index that is out of range, and at a NaN unless `bears_nan`.
  std::optional<Witness> walk(const Inputs& inputs, bool bears_nan) {
    Witness witness{{inputs, run_}};
    std::map<TensorId, Tensor> alive;
    for (size_t i = 0; i < inputs.size(); ++i) {
      alive.emplace(model_.inputs[i].tensor, inputs[i]);
    }
    for (size_t place = 0; place < model_.tasks.size(); ++place) {
      if (!model_.tasks[place].is_for(run_)) {
        continue;
      }
      const Task task = model_.tasks[place].in_run(run_);
      const Inputs operands = inputs_of(task, alive);
      // What a task with no kernel should come to is the evaluator's to say, not the plan's.
      const std::optional<size_t> step = writers_[place].own;
      const std::optional<Tensor> result =
          step ? result_of(*step, task, operands) : reference(task, operands);
      if (!result || (!bears_nan && has_nan(*result))) {
        return std::nullopt;
      }
      witness.results.emplace(task.output,
                              Witness::Result{result->type().bytes(), Hash::of(result->bytes())});
      alive.emplace(task.output, *result);
      for (const TensorId input : task.inputs) {
        // The last reader may be this task for another class.
        const size_t last = readers_.at(input).back();
        if (last < model_.tasks.size() && model_.tasks[last].output == task.output) {
          alive.erase(input);
        }
      }
    }
    return witness;
  }

  Identity with_constants(size_t step, const Task& task) const {
    return {StepRunner::fingerprint(build_.plan, step), task.key.exact};
  }

  Identity without_constants(size_t step, const Task& task) const {
    return {ir::hash_of(build_.plan.functions[build_.plan.steps[step].function]),
            task.key.structure};
  }

  Tensor reference(const Task& task, const Inputs& inputs) const {
    return evaluate(task.workload, inputs, task.constants, deadline_);
  }

  /// Nothing if the inputs lead to an index that is out of range.
  std::optional<Tensor> result_of(size_t step, const Task& task, const Inputs& inputs) {
    const bool has_passed = passed_.contains(with_constants(step, task));
    if (has_passed && right_in_run_.contains(without_constants(step, task))) {
      const StepResult repeated = runner_.run(build_.plan, step, {inputs, run_});
      if (const auto* output = std::get_if<Tensor>(&repeated)) {
        return *output;
      }
    }
    // A model's activations leave many weights unused, since whole channels can be 0.
    std::optional<Problem> in_model;
    std::optional<Problem> by_itself;
    tbb::parallel_invoke(
        [&] {
          in_model =
              unless_bad_index([&] { return Problem{inputs, {}, {reference(task, inputs)}}; });
        },
        [&] {
          if (!has_passed) {
            by_itself = unless_bad_index([&] { return problem_of(task, deadline_); });
          }
        });
    page_out_constants(task);
    return in_model ? std::optional(settle(step, task, *in_model, by_itself)) : std::nullopt;
  }

  /// Has the step give way until it is right on both problems. Returns its output in the model.
  Tensor settle(size_t step, const Task& task, const Problem& in_model,
                const std::optional<Problem>& by_itself) {
    while (true) {
      StepResult result = by_itself ? judge(step, task, *by_itself) : in_model.expected.front();
      if (std::holds_alternative<Tensor>(result)) {
        result = judge(step, task, in_model);
      }
      if (const auto* output = std::get_if<Tensor>(&result)) {
        // To agree on NaNs shows little.
        if (!has_nan(*output)) {
          passed_.insert(with_constants(step, task));
          right_in_run_.insert(without_constants(step, task));
        }
        return *output;
      }
      reject(step, task, std::get<std::string>(result));
    }
  }

  void reject(size_t step, const Task& task, const std::string& fault) {
    if (build_.selections[step].is_default()) {
      throw WrongCode("{} fails its check with the default schedule{}: {}", task.name,
                      run_.empty() ? "" : ", at " + model_.sizes.text_of(run_), fault);
    }
    log::warning(
        "{}: a record fails its check, so the next best is taken: {}\n  this is a bug in whet: "
        "please report it",
        task.name, fault);
    build_ = give_way(build_, step, original_, source_);
    runner_.prepare(build_.plan);
  }

  bool spreads_nan(size_t step) const {
    return replay(build_.plan.steps[step].trace,
                  build_.plan.outline.assignments[step].task.workload)
        .spreads_nan;
  }

  StepResult judge(size_t step, const Task& task, const Problem& problem) {
    StepResult result = runner_.run(build_.plan, step, {problem.inputs, run_});
    if (const auto* output = std::get_if<Tensor>(&result)) {
      std::string fault = fault_in(*output, task, [&] { return spreads_nan(step); }, problem);
      if (!fault.empty()) {
        return fault;
      }
    }
    return result;
  }

  const Model& original_;
  const Model& model_;  ///< The variant's, which outlasts any record that gives way.
  const Source& source_;
  Build& build_;
  Deadline deadline_;
  StepRunner runner_;
  std::vector<Writers> writers_;
  std::map<TensorId, std::vector<size_t>> readers_;
  Shape run_;
  // A step is run but not judged again if its constants were found right in any run, and its code
  // in this one.
  std::set<Identity> passed_;
  std::set<Identity> right_in_run_;
};

}  // namespace

std::vector<Witness> check_steps(const Model& model, const Source& source, Build& build,
                                 std::span<const Samples> samples, Worker& worker,
                                 const Deadline& deadline) {
  if (const std::string fault = fault_in_alternatives(*build.variant, deadline); !fault.empty()) {
    log::warning(
        "an alternative fails its check, so the model's own tasks are taken: {}\n  this is a bug "
        "in "
        "whet: please report it",
        fault);
    build = build_variant({model}, model, source, deadline);
    build.has_lost_alternatives = true;
  }
  StepChecker checker(model, source, build, worker, deadline);
  while (true) {
    // The earlier runs do not speak for a kernel that has taken another's place in a later one.
    const int64_t rejections = build.rejections();
    std::vector<Witness> witnesses = checker.witnesses_of(samples);
    if (samples.size() == 1 || build.rejections() == rejections) {
      return witnesses;
    }
  }
}

}  // namespace whet
