// Outputs that run into inputs which die.
#include "libraries.h"
#include "models.h"
#include "whet/deploy/trade_offs.h"

namespace whet::testing {
namespace {

/// Convolutions of bytes of all kinds, one after the other, and some with a residual sum.
std::string random_chain(Random& random) {
  const std::string scale = R"("quantization": {"scale": 0.05, "zero_point": -3})";
  int64_t channels = random.between(1, 12);
  const std::string input =
      fmt::format(R"({{"name": "t0", "shape": [1, {}, {}, {}], {}}})", random.between(6, 14),
                  random.between(3, 12), channels, scale);
  std::string layers;
  constexpr int count = 5;
  for (int i = 0; i < count; ++i) {
    const bool is_depthwise = random.chance(0.4);
    const bool is_residual = random.chance(0.3);
    const int64_t filters = is_depthwise || is_residual ? channels : random.between(1, 20);
    const int64_t window = is_depthwise || random.chance(0.5) ? 3 : 1;
    layers += fmt::format(
        R"({{"op": "conv", "name": "{0}{1}", "padding": "same", "strides": {2}, "groups": {3}, {4},
           "inputs": ["t{5}", {{"shape": [{6}, {7}, {7}, {8}], "seed": {1}, "quantization": "per_channel"}}]}},)",
        is_residual ? "branch" : "t", i + 1, !is_residual && random.chance(0.2) ? 2 : 1,
        is_depthwise ? channels : 1, scale, i, filters, window, is_depthwise ? 1 : channels);
    if (is_residual) {
      layers +=
          fmt::format(R"({{"op": "add", "name": "t{0}", "inputs": ["t{1}", "branch{0}"], {2}}},)",
                      i + 1, i, scale);
    }
    channels = filters;
  }
  return description(
      input,
      layers + fmt::format(R"({{"op": "max_pool", "name": "y", "inputs": ["t{}"], "window": 1}})",
                           count));
}

TEST_CASE("Layers that overwrite their inputs are right under any schedule") {
  const std::string name = GENERATE("cortex-m4", "cortex-m55", "rv32imc");
  std::optional<Machine> machine = Machine::of(platform_of(name));
  Random random(name.size());
  for (int round = 0; machine && round < 6; ++round) {
    const std::string text = random_chain(random);
    const Graph graph = graph_of(text);
    CAPTURE(name, text);
    check_library(*machine, graph,
                  round % 3 == 0 ? Database() : sampled_schedules(graph, machine->target, random));
  }
}

TEST_CASE("A microcontroller needs little more workspace than its largest tensor") {
  const Model model(graph_of(read_file(WHET_SOURCE_DIR "/examples/kws.json")));
  constexpr int64_t tensor = 25 * 5 * 64;
  const Database none;
  const auto workspace = [&](const std::string& target, Ceilings ceilings = {}) {
    return build_model(model, {none, parse_target(target), Equality::Structure, ceilings})
        .plan.workspace_bytes;
  };
  CHECK(workspace("cortex-m4") < 1.4 * tensor);
  // Elsewhere, that takes a limit.
  CHECK(workspace("x86-64-v3") >= 2 * tensor);
  CHECK(workspace("x86-64-v3", {.workspace = 15'000}) <= 15'000);
}

TEST_CASE("Each trade-off of a model is one that limits can ask for") {
  const Model model(graph_of(read_file(WHET_SOURCE_DIR "/examples/kws.json")));
  const Database none;
  const Target target = parse_target("cortex-m4");
  const std::vector<TradeOff> all = trade_offs_of(model, {none, target});
  const auto least = [&](int64_t Footprint::* bytes) {
    return std::ranges::min(all, {}, [&](const TradeOff& any) { return any.footprint.*bytes; })
               .footprint.*
           bytes;
  };
  const auto quickest = std::ranges::min_element(all, {}, &TradeOff::us);
  CHECK(least(&Footprint::size) < quickest->footprint.size);
  for (const Ceilings& ceilings : {Ceilings{.size = least(&Footprint::size)},
                                   Ceilings{.workspace = least(&Footprint::workspace)}}) {
    CHECK_NOTHROW(build_model(model, {none, target, Equality::Structure, ceilings}));
  }
}

}  // namespace
}  // namespace whet::testing
