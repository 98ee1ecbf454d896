// Whole libraries against the evaluator, on every instruction set that can be executed here.
#include <fmt/format.h>

#include "libraries.h"
#include "models.h"
#include "random_graph.h"

namespace whet::testing {
namespace {

TEST_CASE("Random graphs agree with the evaluator on every instruction set") {
  const size_t place = GENERATE(range<size_t>(0, platforms().size()));
  std::optional<Machine> machine = Machine::of(platforms()[place]);
  Random random(place);
  for (int i = 0; machine && i < 8; ++i) {
    const std::string text = random_graph(random);
    const Graph graph = graph_of(text);
    machine->target.threads = platforms()[place].runner.empty() ? 1 + (i / 4) : 1;
    CAPTURE(to_string(machine->target), text);
    check_library(*machine, graph,
                  i % 2 == 1 ? sampled_schedules(graph, machine->target, random) : Database());
  }
}

TEST_CASE("Random graphs agree with the evaluator on 32-bit Raspberry Pi OS") {
  const std::string runner =
      "qemu-arm -L /usr/arm-linux-gnueabihf '" WHET_BINARY_DIR "/whet-worker-arm'";
  const std::string target = GENERATE("raspberry-pi-os-32", "raspberry-pi-os-32-neon");
  std::optional<Machine> machine = Machine::of({target, runner});
  Random random(target.size());
  for (int i = 0; machine && i < 6; ++i) {
    const std::string text = random_graph(random);
    const Graph graph = graph_of(text);
    CAPTURE(target, text);
    check_library(*machine, graph,
                  i % 2 == 1 ? sampled_schedules(graph, machine->target, random) : Database());
  }
}

TEST_CASE("Tensors with flipped signs, or inside others, are right on every instruction set") {
  std::optional<Machine> machine = Machine::of(GENERATE(from_range(platforms())));
  const std::string model = description(
      R"({"name": "x", "shape": [1, 5, 6, 16], "type": "uint8", "quantization": {"scale": 0.02, "zero_point": 100}})",
      R"(
      {"op": "conv", "name": "a", "quantization": {"scale": 0.04, "zero_point": 90},
       "inputs": ["x", {"shape": [16, 1, 1, 16], "seed": 1, "quantization": "per_channel"}]},
      {"op": "conv", "name": "b", "padding": "same", "groups": 16, "quantization": {"scale": 0.05, "zero_point": 120},
       "inputs": ["a", {"shape": [16, 3, 3, 1], "seed": 2, "quantization": "per_channel"}]},
      {"op": "add", "name": "c", "inputs": ["a", "b"], "quantization": {"scale": 0.07, "zero_point": 128}},
      {"op": "max_pool", "name": "d", "inputs": ["c"], "window": 3, "padding": "same"},
      {"op": "max_pool", "name": "e", "inputs": ["d"], "window": 5, "padding": "same"},
      {"op": "concat", "name": "y", "inputs": ["c", "d", "e"]})");
  if (machine) {
    check_library(*machine, graph_of(model));
  }
}

TEST_CASE("A reduced row may be all padding") {
  std::optional<Machine> machine = Machine::of(GENERATE(from_range(platforms())));
  for (const auto& [op, type] : {std::pair("reduce_max", "float32"), {"reduce_sum", "int32"}}) {
    const std::string model = description(
        fmt::format(R"({{"name": "x", "shape": [2, 16], "type": "{}"}})", type), fmt::format(R"(
        {{"op": "pad", "name": "a", "inputs": ["x"], "before": [1, 0], "after": [1, 0]}},
        {{"op": "{}", "name": "y", "inputs": ["a"], "axes": 1}})",
                                                                                             op));
    if (machine) {
      check_library(*machine, graph_of(model));
    }
  }
}

TEST_CASE("Floats are truncated to bytes alike on every instruction set") {
  if (std::optional<Machine> machine = Machine::of(GENERATE(from_range(platforms())))) {
    check_library(*machine, graph_of(description(R"({"name": "x", "shape": [999]})", R"(
        {"op": "mul", "name": "a", "inputs": ["x", 150]},
        {"op": "cast", "name": "y", "inputs": ["a"], "to": "int8"})")));
  }
}

TEST_CASE("A GPU's kernel takes only the buffers that it uses") {
  std::string operators;
  std::vector<std::string> parts;
  for (int i = 0; i < 600; ++i) {
    parts.push_back(fmt::format(R"("p{}")", i));
    operators +=
        fmt::format(R"({{"op": "mul", "name": {}, "inputs": ["x", {}]}},)", parts.back(), i + 0.5);
  }
  operators +=
      fmt::format(R"({{"op": "concat", "name": "y", "inputs": [{}]}})", fmt::join(parts, ","));
  const Graph graph = graph_of(description(R"({"name": "x", "shape": [3]})", operators));
  Machine machine = Machine::of(platform_of("nvidia/nvidia-a100")).value();
  const Model model(graph);
  REQUIRE(model.tasks.back().inputs.size() == 600);
  size_t most = 0;
  for (const Launch& launch :
       compile_program(module_of(build_model(model, {Database(), machine.target}).plan),
                       machine.target)
           .launches) {
    most = std::max(most, launch.arguments.size());
  }
  CHECK(most < 40);
  check_library(machine, graph);
}

}  // namespace
}  // namespace whet::testing
