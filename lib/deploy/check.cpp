#include "whet/deploy/check.h"

#include <algorithm>

#include "calls.h"
#include "link_check.h"
#include "whet/codegen/board.h"
#include "whet/deploy/execute.h"
#include "whet/deploy/runs.h"
#include "whet/support/mapping.h"

namespace whet {
namespace {

/// How many consecutive calls a model with state gets on seeded inputs.
constexpr uint64_t seeded_calls = 8;

struct Call {
  Arguments arguments;  ///< Without the state, which each side hands on for itself.
  std::vector<Tensor> expected;
};

/// Consecutive calls, from the first on.
using Case = std::vector<Call>;

/// Seeded inputs that make no NaN, if any do, with the evaluator's outputs. Advances `state`.
Call seeded_call(const Graph& graph, const Model& model, const Shape& run, uint64_t seed,
                 std::vector<Tensor>& state) {
  std::optional<std::pair<Inputs, CallResult>> found;
  for (const Inputs& inputs : sample_inputs(model, run, seed)) {
    try {
      found = {inputs, evaluate_call(graph, inputs, run, state)};
    } catch (const UserError&) {
      continue;  // An index is out of range. The next inputs are tamer.
    }
    if (std::ranges::none_of(found->second.outputs, has_nan)) {
      break;
    }
  }
  if (!found) {
    throw UserError("seeded inputs make an index that is outside its table\n  give --input");
  }
  state = found->second.state;
  return {{found->first, run}, found->second.outputs};
}

std::vector<Case> seeded_cases(const Graph& graph, const Model& model) {
  std::vector<Case> cases;
  for (const Shape& run : runs_to_check(model)) {
    Case& calls = cases.emplace_back();
    std::vector<Tensor> state;
    for (uint64_t seed = 0; seed < (model.flow.states.empty() ? 1 : seeded_calls); ++seed) {
      calls.push_back(seeded_call(graph, model, run, seed, state));
    }
  }
  return cases;
}

std::vector<Case> cases_for(const Graph& graph, const Model& model, const CheckOptions& options) {
  if (options.inputs.empty() && options.expected.empty()) {
    return seeded_cases(graph, model);
  }
  const std::vector<Arguments> given = read_calls(model, options.inputs);
  Case calls;
  if (!options.expected.empty()) {
    for (const std::vector<Tensor>& outputs : read_expected(model, options.expected, given)) {
      calls.push_back({given[calls.size()], outputs});
    }
    return {calls};
  }
  CallResult last;
  for (const Arguments& arguments : given) {
    last = evaluate_call(graph, arguments.inputs, arguments.run, last.state);
    calls.push_back({arguments, last.outputs});
  }
  return {calls};
}

Program read_for_board(const std::filesystem::path& path, const Bytes& bytes, const Target& target,
                       const std::string& name) {
  Program program = program_for_board(std::string(bytes.view()), target, name);
  try {
    program.link(0);
  } catch (const EnvironmentError& error) {
    throw UserError("{} is not for this target, or is damaged\n  {}", path.string(), error.what());
  }
  return program;
}

Program read_library(const std::filesystem::path& path, const Model& model, const Target& target,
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
  const bool is_for_board = worker.is_board();
  // ELF does not tell a Cortex-M from other 32-bit Arm.
  const bool is_cortex_m =
      exports.architecture == "arm" && worker.architecture.starts_with("thumb");
  if (exports.is_shared == is_for_board) {
    throw UserError("{}: {}", path.string(),
                    is_for_board ? "a board cannot load a shared library\n  give the .a or .o"
                                 : "it is not a shared library\n  give the NAME.so that 'whet "
                                   "compile' wrote, or a microcontroller's --target and --runner");
  }
  if (exports.architecture != worker.architecture && !is_cortex_m) {
    throw UserError("{} is for {}, but would run on {}\n  {}", path.string(), exports.architecture,
                    worker.architecture,
                    is_for_board ? "give the --target that it was compiled for"
                                 : "give --runner a command that starts whet-worker on such a "
                                   "machine, or under an emulator");
  }
  if (exports.is_plain != model.is_plain()) {
    throw UserError(
        "{} has {}, but the model is read {}\n  give the --dim, --shape and --state that it was "
        "compiled with",
        path.string(), exports.is_plain ? "fixed sizes and no state" : "run-time sizes or state",
        exports.is_plain ? "with run-time sizes or state" : "with fixed sizes and no state");
  }
  return is_for_board ? read_for_board(path, bytes, target, exports.name)
                      : Program{.library = Rope(bytes), .library_name = exports.name};
}

Difference difference_of(const Tensor& got, const Tensor& expected, double tolerance) {
  if (got.shape() != expected.shape()) {
    return {std::numeric_limits<double>::infinity(),
            fmt::format("its shape is {}, expected {}", to_string(got.shape()),
                        to_string(expected.shape()))};
  }
  return compare(got, expected, {tolerance});
}

/// Keeps each output's worst difference. `where` ends the text of a fault.
void judge_outputs(std::span<const Tensor> outputs, std::span<const Tensor> expected,
                   const std::string& where, double tolerance, CheckResult& result) {
  require_unchanged_mappings();
  result.outputs.resize(outputs.size());
  const auto badness = [](const Difference& any) {
    return std::pair(!any.fault.empty(), any.error);
  };
  for (size_t i = 0; i < outputs.size(); ++i) {
    Difference difference = difference_of(outputs[i], expected[i], tolerance);
    difference.fault += difference.fault.empty() ? "" : where;
    result.outputs[i] = std::ranges::max(result.outputs[i], difference, {}, badness);
  }
}

/// Throws WrongCode.
CallResult result_of(const Program& library, const Model& model, const Arguments& arguments,
                     Worker& worker) {
  const RunOutcome outcome = audit_call(library, model, arguments, worker);
  const auto* run = std::get_if<RunResult>(&outcome);
  if (run != nullptr && run->status == Status::UnsupportedCpu) {
    throw UserError(
        "the library needs instructions that the machine lacks\n  give --runner a "
        "command that starts whet-worker on one that has them");
  }
  if (const std::string fault = fault_of(outcome); !fault.empty()) {
    throw WrongCode("{}", fault);
  }
  return call_result_of(model, arguments.run, *run);
}

/// Throws WrongCode.
CheckResult judge_library(const Program& library, const Model& model, std::span<const Case> cases,
                          const CheckOptions& options, Worker& worker) {
  CheckResult result;
  for (const Case& calls : cases) {
    CallResult last;
    for (size_t number = 0; number < calls.size(); ++number) {
      const auto& [arguments, expected] = calls[number];
      last = result_of(library, model, {arguments.inputs, arguments.run, last.state}, worker);
      const std::string where =
          (calls.size() > 1 ? fmt::format(", in call {}", number) : "") +
          (model.sizes.varies() ? ", at " + model.sizes.text_of(arguments.run) : "");
      judge_outputs(last.outputs, expected, where, options.tolerance, result);
    }
  }
  return result;
}

/// Throws WrongCode.
CheckResult judge_fresh_build(const Model& model, const Source& source, std::span<const Case> cases,
                              const CheckOptions& options, Worker& worker) {
  Build build = build_model(model, source);
  // A serial line would take minutes over the steps before this came out.
  if (const int64_t bytes = build.plan.weights().size() + build.plan.workspace_bytes;
      worker.info().is_board() && std::cmp_greater(bytes, worker.info().memory_bytes)) {
    throw TooLarge(
        "the whole model is too large for the board: its weights and workspace take {} bytes of "
        "{}\n  give the firmware more, or take --runner emulate",
        bytes, worker.info().memory_bytes);
  }
  std::vector<Samples> samples;
  for (const Case& calls : cases) {
    const Arguments& first = calls.front().arguments;
    samples.push_back({first.run, {first.inputs}, sample_state(model, first.run)});
  }
  const std::vector<Witness> witnesses = check_steps(model, source, build, samples, worker);
  if (witnesses.empty()) {
    throw bad_index_error();
  }
  const Program linked =
      program_of(compile_library(module_of(build.plan), source.target, "model"), source.target);
  for (const Witness& witness : witnesses) {
    check_linked(build.variant->model, build.plan, linked, witness, worker);
  }
  CheckResult result = judge_library(linked, model, cases, options, worker);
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
  std::optional<Program> library;
  if (options.library) {
    library = read_library(*options.library, model, source.target, worker.info());
  } else {
    require_checkable(source.target, worker.info());
  }
  const std::vector<Case> cases = cases_for(graph, model, options);
  try {
    return library ? judge_library(*library, model, cases, options, worker)
                   : judge_fresh_build(model, source, cases, options, worker);
  } catch (const WrongCode& wrong) {
    require_unchanged_mappings();
    return {.failure = wrong.what()};
  }
}

}  // namespace whet
