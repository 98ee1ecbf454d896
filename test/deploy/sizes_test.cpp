// Libraries with run-time sizes, against builds for one size. The worker runs both between guard
// pages, with inputs and outputs that are just large enough.
#include "../../lib/deploy/calls.h"
#include "../../lib/deploy/link_check.h"
#include "libraries.h"
#include "machines.h"
#include "models.h"
#include "random_sized_graph.h"
#include "random_trace.h"
#include "testing.h"
#include "whet/deploy/check.h"
#include "whet/deploy/execute.h"
#include "whet/deploy/runs.h"
#include "whet/frontend/model.h"
#include "whet/search/space.h"

namespace whet::testing {
namespace {

enum class Schedules : uint8_t { Default, Sampled, Unplanned };

Database records_for(const Model& model, const Target& target, Schedules kind, Random& random) {
  Database database;
  for (const Task& task : kind == Schedules::Default ? std::vector<Task>() : model.tasks) {
    const Trace trace = kind == Schedules::Sampled
                            ? propose(task.workload, target, {}, &random).trace
                            : random_trace(task.workload, target, random);
    database.add({hashes_of(task.key), std::make_shared<Target>(target), to_string(trace)});
  }
  return database;
}

SizeBindings fixed_at(const Model& model, SizeBindings sizes, const Shape& run) {
  for (const SizeVariable& size : model.sizes.given()) {
    sizes.dimensions.at(size.name) = run[size.number];
  }
  return sizes;
}

/// Holds each step to the evaluator in all the runs of the check, and the library to fixed builds
/// in a few.
void check_against_fixed(Machine& machine, const SizedGraph& sized, Schedules kind,
                         Random& random) {
  const Model model(parse_model(sized.description, {}, sized.ranges));
  const Database database = records_for(model, machine.target, kind, random);
  const Source source{database, machine.target};
  Build build = build_model(model, source);
  std::vector<Samples> samples;
  for (const Shape& run : runs_to_check(model)) {
    samples.push_back({run, {sample_inputs(model, run).front()}});
  }
  const std::vector<Witness> witnesses = check_steps(model, source, build, samples, machine.worker);
  REQUIRE(witnesses.size() == samples.size());
  CHECK(build.rejections() == 0);

  const Program library =
      program_of(compile_library(module_of(build.plan), machine.target, "m"), machine.target);
  const Witness* built = &witnesses[random.below(std::ssize(witnesses))];
  for (const Witness& witness : witnesses) {
    const auto& [inputs, run, state] = witness.arguments;
    CAPTURE(run);
    check_linked(model, build.plan, library, witness, machine.worker);
    const RunOutcome outcome = audit_call(library, model, witness.arguments, machine.worker);
    REQUIRE(fault_of(outcome) == "");
    const std::vector<Tensor> outputs =
        call_result_of(model, run, std::get<RunResult>(outcome)).outputs;
    const Graph fixed = parse_model(sized.description, {}, fixed_at(model, sized.ranges, run));
    const std::vector<Tensor> expected =
        &witness == built
            ? run_model(Model(fixed), {Database(), machine.target}, machine.worker, {inputs})
            : evaluate(fixed, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      REQUIRE(outputs[i].type() == expected[i].type());
      CHECK(compare(outputs[i], expected[i]).fault == "");
    }
  }
}

std::string ranges_of(const SizeBindings& sizes) {
  std::string text;
  for (const auto& [name, size] : sizes.dimensions) {
    text += " --dim " + name + "=" + to_string(size.range);
  }
  return text;
}

void check_random_graphs(const Platform& platform, uint64_t seed, int count) {
  std::optional<Machine> machine = Machine::of(platform);
  if (!machine || machine->target.is_gpu()) {
    return;
  }
  for (int i = 0; i < count; ++i) {
    const uint64_t number = (seed * count) + i;
    Random random(number);
    const SizedGraph sized = random_sized_graph(random);
    machine->target.threads = platform.runner.empty() ? 1 + (i % 2) : 1;
    CAPTURE(i, to_string(machine->target), sized.description, ranges_of(sized.ranges));
    check_against_fixed(*machine, sized, static_cast<Schedules>(number % 3), random);
  }
}

TEST_CASE("Random graphs with run-time sizes agree with fixed builds") {
  const size_t place = GENERATE(range<size_t>(0, platforms().size()));
  check_random_graphs(platforms()[place], place, platforms()[place].runner.empty() ? 2 : 1);
}

TEST_CASE("Many more of them do", "[.long]") {
  const uint64_t seed = GENERATE(range<uint64_t>(100, 120));
  CAPTURE(seed);
  check_random_graphs(
      platform_of(seed % 2 == 0 ? "llvm -mtriple=x86_64-linux-gnu -mcpu=haswell"
                                : "llvm -mtriple=x86_64-linux-gnu -mcpu=icelake-server"),
      seed, 12);
}

TEST_CASE("A cache that may be empty is joined to new entries") {
  const std::string text = description(
      R"({"name": "cache", "shape": [2, "past", 8]}, {"name": "x", "shape": [2, "seq", 8]},
         {"name": "mask", "shape": ["total"]})",
      R"({"op": "concat", "name": "all", "inputs": ["cache", "x"], "axis": 1},
         {"op": "einsum", "name": "scores", "inputs": ["x", "all"], "equation": "hqd,hkd->hqk"},
         {"op": "add", "name": "masked", "inputs": ["scores", "mask"]},
         {"op": "softmax", "name": "shares", "inputs": "masked"},
         {"op": "matmul", "name": "mixed", "inputs": ["shares", "all"]},
         {"op": "reduce_sum", "name": "old", "inputs": "cache", "axes": 1, "keep_dims": true},
         {"op": "add", "name": "y", "inputs": ["mixed", "old"]})");
  const SizeBindings ranges{{{"past", Interval{0, 40}},
                             {"seq", Interval{1, 9}},
                             {"total", parse_size_binding("past+seq")}}};
  Machine machine;
  machine.target.threads = GENERATE(1, 2);
  Random random(0);
  check_against_fixed(machine, {text, ranges}, GENERATE(Schedules::Default, Schedules::Sampled),
                      random);
}

TEST_CASE("A reduction over a size that may be 0 gives its identity, also in a class of 0 or 1") {
  const std::string text = description(R"({"name": "x", "shape": ["rows", 8]})", R"(
      {"op": "einsum", "name": "pairs", "inputs": ["x", "x"], "equation": "rd,re->de"},
      {"op": "reduce_sum", "name": "sums", "inputs": "x", "axes": 0},
      {"op": "add", "name": "y", "inputs": ["pairs", "sums"]})");
  Machine machine;
  Random random(0);
  check_against_fixed(machine, {text, {{{"rows", Interval{0, GENERATE(1, 30)}}}}},
                      GENERATE(Schedules::Default, Schedules::Sampled), random);
}

TEST_CASE("The runs that are checked have the ends of each range and each class's borders") {
  const std::string text = description(
      R"({"name": "x", "shape": ["batch", "seq", 16]})",
      R"({"op": "dense", "name": "y", "inputs": ["x", {"shape": [16, 16], "seed": 1}]})");
  const Model model(
      parse_model(text, {}, {{{"batch", Interval{1, 32}}, {"seq", Interval{1, 256}}}}));
  std::set<int64_t> rows;
  const std::vector<Shape> runs = runs_to_check(model);
  for (const Shape& run : runs) {
    rows.insert(run[0] * run[1]);
  }
  for (const Shape& corner : {Shape{1, 1}, {1, 256}, {32, 1}, {32, 256}}) {
    CHECK(std::ranges::count(runs, corner) == 1);
  }
  REQUIRE(model.tasks.size() == 5);
  for (const Task& task : model.tasks) {
    const auto [first, last] = task.size_class->range;
    CAPTURE(task.name, rows);
    CHECK(rows.contains(first));
    CHECK(rows.contains(last));
  }
}

}  // namespace
}  // namespace whet::testing
