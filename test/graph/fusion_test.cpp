#include <numeric>

#include <fmt/format.h>

#include "models.h"
#include "testing.h"
#include "whet/deploy/build.h"
#include "whet/search/problem.h"
#include "whet/workload/evaluate.h"

namespace whet::testing {
namespace {

const std::string image = R"({"name": "x0", "shape": [1, 6, 6, 4]})";

std::string conv(const std::string& name, const std::string& input, int seed) {
  return fmt::format(R"({{"op": "conv", "name": "{}", "padding": "same",
      "inputs": ["{}", {{"shape": [4, 3, 3, 4], "seed": {}, "range": [-0.1, 0.1]}}]}},)",
                     name, input, seed);
}

std::string op(const std::string& kind, const std::string& name, const std::string& first,
               const std::string& second = "") {
  return fmt::format(R"({{"op": "{}", "name": "{}", "inputs": ["{}"{}]}},)", kind, name, first,
                     second.empty() ? "" : fmt::format(R"(, "{}")", second));
}

Graph graph_ending_in(const std::string& operators) {
  return graph_of(description(image, operators.substr(0, operators.size() - 1)));
}

/// Runs the tasks one by one in the evaluator, and compares with the graph that was not fused.
void check_tasks_agree(const Graph& graph, const std::vector<Task>& tasks) {
  Random random(0);
  const Value& input = graph.inputs().front().value;
  std::map<TensorId, Tensor> values{{input.tensor, random_tensor(input.type, random, 0)}};
  for (const Task& task : tasks) {
    std::vector<Tensor> inputs;
    for (const TensorId tensor : task.inputs) {
      inputs.push_back(values.at(tensor));
    }
    values.emplace(task.output, evaluate(task.workload, inputs, task.constants));
  }
  CHECK(values.at(graph.outputs().front().value.tensor).bytes() ==
        evaluate(graph, {&values.at(input.tensor), 1}).front().bytes());
}

TEST_CASE("Elementwise chains with diamonds fuse into few tasks of bounded size") {
  std::string operators;
  for (int i = 0; i < 70; ++i) {
    const std::string x = fmt::format("x{}", i);
    operators += op("abs", x + "a", x) + op("tanh", x + "b", x) +
                 op("sub", i == 69 ? "y" : fmt::format("x{}", i + 1), x + "a", x + "b");
  }
  const Graph graph = graph_ending_in(operators);
  const Model model(graph);
  CHECK(model.tasks.size() < 20);
  for (const Task& task : model.tasks) {
    CHECK(task.key.text.size() < 10'000);
  }
  check_tasks_agree(graph, model.tasks);
  CHECK(module_of(build_model(model, {Database(), host_target()}).plan).steps.size() ==
        model.tasks.size());
}

TEST_CASE("Residual blocks fuse into their convolutions, and share their code") {
  std::string operators;
  for (int i = 0; i < 50; ++i) {
    const std::string x = fmt::format("x{}", i);
    operators += conv(x + "a", x, i) + op("relu", x + "b", x + "a") +
                 conv(x + "c", x + "b", 100 + i) + op("add", x + "d", x + "c", x) +
                 op("relu", i == 49 ? "y" : fmt::format("x{}", i + 1), x + "d");
  }
  const Graph graph = graph_ending_in(operators);
  const Model model(graph);
  CHECK(model.tasks.size() == 100);
  check_tasks_agree(graph, model.tasks);

  const Module module = module_of(build_model(model, {Database(), host_target()}).plan);
  CHECK(module.functions.size() == 2);
  CHECK(module.workspace_bytes < 8 * graph.inputs().front().value.type.bytes());
}

TEST_CASE("A shuffle of channels leaves them last in memory") {
  Graph graph;
  const Value pixels = graph.input("x", {DType::F32, {1, 2, 3, 6}});
  const Value planes = Graph::transpose(pixels, std::vector<int64_t>{0, 3, 1, 2});
  const Value groups = graph.reshape(planes, {1, 2, 3, 2, 3});
  const Value shuffled =
      graph.reshape(Graph::transpose(groups, std::vector<int64_t>{0, 2, 1, 3, 4}), {1, 6, 2, 3});
  CHECK(shuffled.order.back() == 1);

  graph.output("y", Graph::transpose(shuffled, std::vector<int64_t>{0, 2, 3, 1}));
  std::vector<float> numbers(36);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  const Tensor input = Tensor::of_floats(pixels.shape(), numbers);
  const Tensor output = evaluate(graph, {&input, 1}).front();
  for (int i = 0; i < 36; ++i) {
    const int source = (i / 6 * 6) + (i % 2 * 3) + (i % 6 / 2);
    CHECK(output.number(i) == source);
  }
}

TEST_CASE("Constants are numbered within their task") {
  const std::vector<Task> tasks =
      extract_tasks(graph_ending_in(conv("a", "x0", 1) + conv("y", "a", 2)));
  REQUIRE(tasks.size() == 2);
  CHECK(tasks[0].key.text == tasks[1].key.text);
  CHECK_THAT(tasks[1].key.text, contains("const0") && !contains("const1"));
}

}  // namespace
}  // namespace whet::testing
