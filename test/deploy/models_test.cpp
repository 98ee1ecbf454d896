// Whole models, from tuning to the outputs.
#include "models.h"

#include "libraries.h"
#include "machines.h"
#include "random_trace.h"
#include "testing.h"
#include "whet/deploy/execute.h"
#include "whet/frontend/model.h"
#include "whet/search/space.h"
#include "whet/search/tuner.h"

namespace whet::testing {
namespace {

void check_close(const Tensor& got, const Tensor& wanted) {
  REQUIRE(got.type() == wanted.type());
  double largest = 0;
  double error = 0;
  for (int64_t i = 0; i < got.size(); ++i) {
    largest = std::max(largest, std::abs(wanted.number(i)));
    const double difference = std::abs(got.number(i) - wanted.number(i));
    error = std::isnan(difference) ? std::numeric_limits<double>::infinity()
                                   : std::max(error, difference);
  }
  CHECK(largest > 0);
  CHECK(error <= (got.dtype() == DType::F32 ? 1e-4 * largest : 0));
}

std::vector<std::filesystem::path> example_models() {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(WHET_SOURCE_DIR "/examples")) {
    if (entry.path().extension() == ".json") {
      paths.push_back(entry.path());
    }
  }
  return paths;
}

TEST_CASE_METHOD(Machine, "Every example tunes, compiles and agrees with the evaluator") {
  const std::filesystem::path path = GENERATE(from_range(example_models()));
  CAPTURE(path);
  const Graph graph = read_model(path);
  const Model model(graph);
  const TemporaryFolder folder;
  LogWriter log(folder / "log.jsonl");
  Database database;
  Compiler compiler(target);
  const std::vector<Assignment> assignments =
      outline_of(model, capabilities_of(target)).assignments;
  const Progress progress =
      tune(assignments, group_tasks(assignments, Equality::Structure),
           {compiler, {&worker, 1}, database, log}, {.target = target, .trials = 24});
  CHECK(progress.failed == 0);
  for (const Selection& selection : build_model(model, {database, target}).selections) {
    CHECK(selection.candidate.match == Match::Model);
  }
  Random random(0);
  const std::vector inputs{random_tensor(model.inputs.front().type, random, 0)};
  check_close(run_model(model, {database, target}, worker, {inputs}).front(),
              evaluate(graph, inputs).front());
}

TEST_CASE_METHOD(Machine, "A model keeps no state, and leaves its inputs alone") {
  const Graph graph = graph_of(description(
      R"({"name": "x", "shape": [1, 9, 9, 8], "quantization": {"scale": 0.02, "zero_point": 4}})",
      R"({"op": "conv", "name": "a", "padding": "same", "quantization": {"scale": 0.04},
          "inputs": ["x", {"shape": [8, 3, 3, 8], "seed": 1, "quantization": "per_channel"}]},
         {"op": "conv", "name": "b", "padding": "same", "quantization": {"scale": 0.06},
          "inputs": ["a", {"shape": [8, 3, 3, 8], "seed": 2, "quantization": "per_channel"}]},
         {"op": "add", "name": "y", "inputs": ["b", "x"], "quantization": {"scale": 0.07}})"));
  const Model model(graph);
  Random random(0);
  Problem problem{{random_tensor(model.inputs[0].type, random, 0)}, {model.outputs[0].type}};
  problem.expected = evaluate(graph, problem.inputs);
  // A trial runs it twice, on read-only inputs and with other dirt in the workspace each time.
  const Program program =
      compile_program(module_of(build_model(model, {Database(), target}).plan), target);
  CHECK(program.workspace_bytes > 0);
  CHECK(std::holds_alternative<Timing>(worker.trial(problem, program)));
}

TEST_CASE_METHOD(Machine, "The parts of a concatenation are computed in place, by any schedule") {
  const Graph graph = graph_of(description(R"({"name": "x", "shape": [1, 7, 9, 8]})", R"(
      {"op": "conv", "name": "a", "inputs": ["x", {"shape": [13, 1, 1, 8], "seed": 1}]},
      {"op": "conv", "name": "b", "inputs": ["x", {"shape": [16, 3, 3, 8], "seed": 2}],
       "padding": "same", "activation": "relu"},
      {"op": "concat", "name": "both", "inputs": ["a", "b"]},
      {"op": "softmax", "name": "y", "inputs": ["both"]})"));
  const Model model(graph);
  Random random(0);
  const std::vector inputs{random_tensor(model.inputs[0].type, random, 0)};
  const Tensor expected = evaluate(graph, inputs).front();
  for (int round = 0; round < 12; ++round) {
    Database database;
    for (const Task& task : model.tasks) {
      const Trace trace = round % 2 == 0 ? propose(task.workload, target, {}, &random).trace
                                         : random_trace(task.workload, target, random);
      database.add({hashes_of(task.key), std::make_shared<Target>(target), to_string(trace)});
    }
    CHECK(build_model(model, {database, target}).plan.steps.size() == 3);
    check_close(run_model(model, {database, target}, worker, {inputs}).front(), expected);
  }
}

TEST_CASE_METHOD(Machine, "Layers that share a matrix are right with any schedules") {
  const bool is_quantized = GENERATE(false, true);
  const std::string scale = is_quantized ? R"(, "quantization": {"scale": 0.05})" : "";
  const auto layer = [&](const char* name, const char* input, const char* activation) {
    return fmt::format(R"({{"op": "dense", "name": "{}", "activation": "{}"{}, "inputs": ["{}",
        {{"shape": [48, 48], "seed": 1{}}}]}})",
                       name, activation, scale, input,
                       is_quantized ? R"(, "quantization": "per_channel")" : "");
  };
  const Graph graph = graph_of(description(
      R"({"name": "x", "shape": [5, 48])" + scale + "}",
      layer("a", "x", "relu") + "," + layer("b", "a", "none") + "," + layer("y", "b", "none")));
  const Model model(graph);
  Random random(0);
  const std::vector inputs{random_tensor(model.inputs[0].type, random, 0)};
  for (int round = 0; round < 6; ++round) {
    Database database;
    target.threads = 1 + (round % 2);
    for (const Task& task : model.tasks) {
      database.add({hashes_of(task.key), std::make_shared<Target>(target),
                    to_string(propose(task.workload, target, {}, &random).trace)});
    }
    CHECK_FALSE(build_model(model, {database, target}).plan.steps[1].tables.empty());
    check_close(run_model(model, {database, target}, worker, {inputs}).front(),
                evaluate(graph, inputs).front());
  }
}

TEST_CASE_METHOD(Machine, "Outputs that are only reshaped, repeated or empty are written") {
  const Graph graph = graph_of(R"({"version": 1,
      "inputs": [{"name": "x", "shape": [2, 3]}, {"name": "none", "shape": [0, 3]}],
      "operators": [{"op": "reshape", "name": "y", "inputs": ["x"], "shape": [3, 2]},
                    {"op": "relu", "name": "z", "inputs": ["none"]}],
      "outputs": ["y", "x", "z"]})");
  Random random(0);
  const std::vector inputs{random_tensor({DType::F32, {2, 3}}, random, 0),
                           random_tensor({DType::F32, {0, 3}}, random, 0)};
  CHECK(run_model(Model(graph), {Database(), target}, worker, {inputs}) == evaluate(graph, inputs));
}

TEST_CASE_METHOD(Machine, "An index outside its table is an error") {
  const Model model(graph_of(description(
      R"({"name": "ids", "shape": [3], "type": "int64"})",
      R"({"op": "gather", "name": "y", "inputs": [{"shape": [10, 16], "seed": 1}, "ids"]})")));
  const auto run = [&](Word id) {
    return run_model(model, {Database(), target}, worker,
                     {{Tensor::of_words({DType::I64, {3}}, std::vector<Word>{0, id, 9})}});
  };
  CHECK(run(-10) == run(0));
  for (const Word id : {Word{10}, Word{-11}, Word{1} << 32}) {
    CHECK_THROWS_WITH(run(id), contains("outside the table"));
  }
}

}  // namespace
}  // namespace whet::testing
