#include "whet/deploy/check.h"

#include <algorithm>

#include "link_check.h"
#include "whet/deploy/execute.h"
#include "whet/support/mapping.h"

namespace whet {
namespace {

/// Seeded inputs that make no NaN, if any do, with the evaluator's outputs.
Problem seeded_problem(const Graph& graph, const Model& model) {
  std::optional<Problem> problem;
  for (const Inputs& inputs : sample_inputs(model)) {
    try {
      const std::vector<Tensor> expected = evaluate(graph, inputs);
      problem = problem_with(model, inputs);
      problem->expected = expected;
    } catch (const UserError&) {
      continue;  // An index is out of range. The next inputs are tamer.
    }
    if (std::ranges::none_of(problem->expected, has_nan)) {
      break;
    }
  }
  if (!problem) {
    throw UserError("seeded inputs make an index that is outside its table\n  give --input");
  }
  return *problem;
}

Problem problem_for(const Graph& graph, const Model& model, const CheckOptions& options) {
  if (options.inputs.empty() && options.expected.empty()) {
    return seeded_problem(graph, model);
  }
  Problem problem = problem_with(model, read_inputs(model, options.inputs));
  problem.expected = options.expected.empty() ? evaluate(graph, problem.inputs)
                                              : read_expected(model, options.expected);
  return problem;
}

Program read_library(const std::filesystem::path& path, const WorkerInfo& worker) {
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
  return {.library = Rope(bytes), .library_name = exports.name};
}

CheckResult judge_outputs(std::span<const Tensor> outputs, const Problem& problem,
                          const CheckOptions& options) {
  require_unchanged_mappings();
  CheckResult result;
  for (size_t i = 0; i < outputs.size(); ++i) {
    result.outputs.push_back(compare(outputs[i], problem.expected[i], {options.tolerance}));
  }
  return result;
}

CheckResult judge_library(const Program& library, const Problem& problem,
                          const CheckOptions& options, Worker& worker) {
  const RunOutcome outcome = worker.audit(problem, library);
  const auto* run = std::get_if<RunResult>(&outcome);
  if (run != nullptr && run->status == Status::UnsupportedCpu) {
    throw UserError(
        "the library needs instructions that the machine lacks\n  give --runner a "
        "command that starts whet-worker on one that has them");
  }
  if (std::string fault = fault_of(outcome); !fault.empty()) {
    return {.failure = std::move(fault)};
  }
  return judge_outputs(run->outputs, problem, options);
}

/// Throws WrongCode.
CheckResult judge_fresh_build(const Model& model, const Source& source, const Problem& problem,
                              const CheckOptions& options, Worker& worker) {
  Build build = build_model(model, source);
  const std::optional<Witness> witness =
      check_steps(model, source, build, {&problem.inputs, 1}, worker);
  if (!witness) {
    throw bad_index_error();
  }
  const Program linked = program_of(compile_library(module_of(build.plan), source.target, "model"));
  CheckResult result = judge_outputs(
      check_linked(build.variant->model, build.plan, linked, *witness, worker), problem, options);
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
    const Program library = read_library(*options.library, worker.info());
    return judge_library(library, problem_for(graph, model, options), options, worker);
  }
  require_checkable(source.target, worker.info());
  const Problem problem = problem_for(graph, model, options);
  try {
    return judge_fresh_build(model, source, problem, options, worker);
  } catch (const WrongCode& wrong) {
    require_unchanged_mappings();
    return {.failure = wrong.what()};
  }
}

}  // namespace whet
