#include "whet/deploy/check.h"

#include <algorithm>

#include "link_check.h"
#include "whet/deploy/execute.h"
#include "whet/deploy/runs.h"
#include "whet/support/mapping.h"

namespace whet {
namespace {

struct Case {
  Arguments arguments;
  std::vector<Tensor> expected;
};

/// Seeded inputs that make no NaN, if any do, with the evaluator's outputs.
Case seeded_case(const Graph& graph, const Model& model, const Shape& run) {
  std::optional<Case> found;
  for (const Inputs& inputs : sample_inputs(model, run)) {
    try {
      found = {{inputs, run}, evaluate(graph, inputs, run)};
    } catch (const UserError&) {
      continue;  // An index is out of range. The next inputs are tamer.
    }
    if (std::ranges::none_of(found->expected, has_nan)) {
      break;
    }
  }
  if (!found) {
    throw UserError("seeded inputs make an index that is outside its table\n  give --input");
  }
  return *found;
}

std::vector<Case> cases_for(const Graph& graph, const Model& model, const CheckOptions& options) {
  std::vector<Case> cases;
  if (options.inputs.empty() && options.expected.empty()) {
    for (const Shape& run : runs_to_check(model)) {
      cases.push_back(seeded_case(graph, model, run));
    }
    return cases;
  }
  const Arguments given = read_inputs(model, options.inputs);
  return {{given, options.expected.empty() ? evaluate(graph, given.inputs, given.run)
                                           : read_expected(model, options.expected, given.run)}};
}

Program read_library(const std::filesystem::path& path, const Model& model,
                     const WorkerInfo& worker) {
  constexpr uint64_t largest_library = uint64_t{64} << 30;
  const Bytes bytes = map_file(path, largest_library);
  const LibraryExports exports =
      in_context(path.string(), [&] { return read_exports(bytes.view()); });
  if (exports.is_for_gpu) {
    throw UserError(
        "{}: a GPU's library cannot be checked as a file\n  leave out --library, to "
        "check a fresh build of its kernels",
        path.string());
  }
  if (exports.architecture != worker.architecture) {
    throw UserError(
        "{} is for {}, but would run on {}\n  give --runner a command that starts "
        "whet-worker on such a machine, or under an emulator",
        path.string(), exports.architecture, worker.architecture);
  }
  if (exports.has_sizes != model.sizes.varies()) {
    throw UserError(
        "{} has {} sizes, but the model is read with {} ones\n  give the --dim and --shape that it "
        "was compiled with",
        path.string(), exports.has_sizes ? "run-time" : "fixed",
        exports.has_sizes ? "fixed" : "run-time");
  }
  return {.library = Rope(bytes), .library_name = exports.name};
}

/// Keeps each output's worst difference.
void judge_outputs(std::span<const Tensor> outputs, const Case& tried, const Model& model,
                   const CheckOptions& options, CheckResult& result) {
  require_unchanged_mappings();
  result.outputs.resize(outputs.size());
  const auto badness = [](const Difference& any) {
    return std::pair(!any.fault.empty(), any.error);
  };
  for (size_t i = 0; i < outputs.size(); ++i) {
    Difference difference = compare(outputs[i], tried.expected[i], {options.tolerance});
    if (!difference.fault.empty() && model.sizes.varies()) {
      difference.fault += ", at " + model.sizes.text_of(tried.arguments.run);
    }
    result.outputs[i] = std::ranges::max(result.outputs[i], difference, {}, badness);
  }
}

CheckResult judge_library(const Program& library, const Model& model, std::span<const Case> cases,
                          const CheckOptions& options, Worker& worker) {
  CheckResult result;
  for (const Case& each : cases) {
    const RunOutcome outcome = worker.audit(problem_with(model, each.arguments),
                                            for_run(library, model, each.arguments.run));
    const auto* run = std::get_if<RunResult>(&outcome);
    if (run != nullptr && run->status == Status::UnsupportedCpu) {
      throw UserError(
          "the library needs instructions that the machine lacks\n  give --runner a "
          "command that starts whet-worker on one that has them");
    }
    if (std::string fault = fault_of(outcome); !fault.empty()) {
      return {.failure = std::move(fault)};
    }
    judge_outputs(run->outputs, each, model, options, result);
  }
  return result;
}

/// Throws WrongCode.
CheckResult judge_fresh_build(const Model& model, const Source& source, std::span<const Case> cases,
                              const CheckOptions& options, Worker& worker) {
  Build build = build_model(model, source);
  std::vector<Samples> samples;
  for (const Case& each : cases) {
    samples.push_back({each.arguments.run, {each.arguments.inputs}});
  }
  const std::vector<Witness> witnesses = check_steps(model, source, build, samples, worker);
  if (witnesses.empty()) {
    throw bad_index_error();
  }
  const Program linked = program_of(compile_library(module_of(build.plan), source.target, "model"));
  CheckResult result;
  for (size_t i = 0; i < cases.size(); ++i) {
    judge_outputs(check_linked(build.variant->model, build.plan, linked, witnesses[i], worker),
                  cases[i], model, options, result);
  }
  result.rejected = build.rejections();
  return result;
}

}  // namespace

std::string fault_of(const RunOutcome& outcome) {
  if (const auto* fault = std::get_if<Fault>(&outcome)) {
    return fault->message;
  }
  switch (const Status status = std::get<RunResult>(outcome).status) {
    case Status::Done: return "";
    case Status::IndexOutOfRange: return "it reported an index outside its table";
    case Status::SizeOutOfRange: return "it reported a size outside its range";
    default: return fmt::format("it returned the status {}", static_cast<int>(status));
  }
}

bool CheckResult::passed() const {
  return failure.empty() &&
         std::ranges::all_of(outputs, [](const Difference& each) { return each.fault.empty(); });
}

CheckResult check_model(const Graph& graph, const Model& model, const Source& source,
                        const CheckOptions& options, Worker& worker) {
  if (options.library) {
    const Program library = read_library(*options.library, model, worker.info());
    return judge_library(library, model, cases_for(graph, model, options), options, worker);
  }
  require_checkable(source.target, worker.info());
  const std::vector<Case> cases = cases_for(graph, model, options);
  try {
    return judge_fresh_build(model, source, cases, options, worker);
  } catch (const WrongCode& wrong) {
    require_unchanged_mappings();
    return {.failure = wrong.what()};
  }
}

}  // namespace whet
