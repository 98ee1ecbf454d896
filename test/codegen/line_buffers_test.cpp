// Chains of layers in one kernel, with the rules' schedules and with traces that follow no plan.
#include <fmt/format.h>

#include "machines.h"
#include "models.h"
#include "testing.h"
#include "whet/plan/variant.h"
#include "whet/search/problem.h"
#include "whet/search/space.h"

namespace whet::testing {
namespace {

/// Two or three convolutions and pools, with any windows, strides and padding.
std::string random_chain(Random& random) {
  const bool is_quantized = random.chance(0.5);
  const std::string scale =
      is_quantized ? R"(, "quantization": {"scale": 0.05, "zero_point": 2})" : "";
  int64_t channels = random.between(2, 9);
  const std::string input =
      fmt::format(R"({{"name": "t0", "shape": [1, {}, {}, {}]{}}})", random.between(12, 15),
                  random.between(12, 15), channels, scale);
  std::vector<std::string> layers;
  for (int64_t left = random.between(2, 3); left > 0; --left) {
    const size_t place = layers.size();
    const int64_t window = random.between(place == 1 ? 2 : 1, 3);
    const std::string common =
        fmt::format(R"("name": "{}", "strides": {}, "padding": "{}")",
                    left == 1 ? "y" : fmt::format("t{}", place + 1), random.chance(0.3) ? 2 : 1,
                    place == 2 || random.chance(0.7) ? "same" : "valid");
    if (window > 1 && random.chance(0.25)) {
      layers.push_back(fmt::format(R"({{"op": "max_pool", "inputs": ["t{}"], "window": {}, {}}})",
                                   place, window, common));
      continue;
    }
    const bool is_depthwise = window > 1 && random.chance(0.5);
    const int64_t filters = is_depthwise ? channels : random.between(2, 17);
    layers.push_back(fmt::format(
        R"({{"op": "conv", "groups": {0}, "activation": "relu", {1}{2}, "inputs": ["t{3}",
            {{"shape": [{4}, {5}, {5}, {6}], "seed": {3}{7}}}]}})",
        is_depthwise ? channels : 1, common, scale, place, filters, window,
        is_depthwise ? 1 : channels, is_quantized ? R"(, "quantization": "per_channel")" : ""));
    channels = filters;
  }
  return description(input, fmt::format("{}", fmt::join(layers, ",")));
}

TEST_CASE("Layers that keep only a few rows agree with the reference") {
  const size_t place = GENERATE(range<size_t>(0, platforms().size()));
  std::optional<Machine> machine = Machine::of(platforms()[place]);
  if (!machine || machine->target.is_gpu()) {
    return;
  }
  Random random(place);
  int sliding = 0;
  for (int round = 0; round < 4; ++round) {
    const std::string text = random_chain(random);
    CAPTURE(text);
    const Variant variant = vary(Model(graph_of(text)), {.large_bytes = 1, .needs_memory = true},
                                 [](const Alternative& /*any*/) { return false; });
    const Task& task = variant.model.tasks.back();
    sliding +=
        std::ranges::any_of(propose(task.workload, machine->target).schedule.nests, &Nest::slides)
            ? 1
            : 0;
    check_schedules(*machine, task, problem_of(task), 2, random);
  }
  CHECK(sliding > 0);
}

}  // namespace
}  // namespace whet::testing
