// Alternatives, held to the model's own graph by the evaluator.
#include "whet/plan/variant.h"

#include <cmath>

#include "layers.h"
#include "models.h"
#include "testing.h"
#include "whet/measure/compare.h"
#include "whet/search/problem.h"
#include "whet/workload/evaluate.h"

namespace whet::testing {
namespace {

Variant with_all(const std::string& text) {
  return vary(Model(graph_of(text)), {}, [](const Alternative& /*any*/) { return true; });
}

std::vector<std::string> kinds_in(const Variant& variant) {
  std::vector<std::string> kinds(variant.taken.size());
  std::ranges::transform(variant.taken, kinds.begin(), &Alternative::kind);
  return kinds;
}

double operations_of(const Model& model) {
  double operations = 0;
  for (const Task& task : model.tasks) {
    operations += task.workload.operations();
  }
  return operations;
}

void check_equal(const Tensor& got, const Tensor& wanted) {
  REQUIRE(got.type() == wanted.type());
  const double allowed = is_float(got.dtype()) ? 1e-6 * largest_magnitude(wanted) : 0;
  int wrong = 0;
  for (int64_t i = 0; i < got.size(); ++i) {
    const double one = got.number(i);
    const double other = wanted.number(i);
    const bool agree =
        std::abs(one - other) <= allowed || one == other || (std::isnan(one) && std::isnan(other));
    wrong += agree ? 0 : 1;
  }
  CHECK(wrong == 0);
}

/// `first` takes the place of the first element of the input.
Variant checked(const std::string& text, std::optional<float> first = {}) {
  CAPTURE(text.substr(0, 400));
  const Graph graph = graph_of(text);
  Variant variant = with_all(text);
  Random random(1);
  const TensorType& type = variant.model.inputs.front().type;
  std::vector<Word> words = random_tensor(type, random, 1000).words();
  words.front() = first ? word_of(*first) : words.front();
  const std::vector inputs{Tensor::of_words(type, words)};
  check_equal(evaluate(variant.model, inputs).front(), evaluate(graph, inputs).front());
  return variant;
}

TEST_CASE("Dead channels are left out up to the next product, whose bias takes them in") {
  const PrunedLayers layers{.quantized = GENERATE(false, true),
                            .depthwise_weight = GENERATE(0.0, 0.5),
                            .last_window = GENERATE(1, 3)};
  const Variant variant = checked(description(layers));
  REQUIRE(kinds_in(variant) == std::vector<std::string>{"dead channels"});
  CHECK(variant.taken[0].is_sure);
  CHECK(4 * operations_of(variant.model) == operations_of(Model(graph_of(description(layers)))));
  CHECK(variant.model.tasks[1].name == "conv_1.live");
  CHECK(variant.model.tasks[1].workload.stages[0].shape == Shape{5, 6, 8});
}

TEST_CASE("What is left of a layer has the workload of a narrower one") {
  const Variant variant = with_all(description(PrunedLayers{}));
  const Task narrow = task_of(description(R"({"name": "x", "shape": [1, 5, 6, 4]})", R"(
      {"op": "conv", "name": "y", "activation": "relu",
       "inputs": ["x", {"shape": [8, 1, 1, 4], "seed": 1}, {"shape": [8], "seed": 2}]})"));
  CHECK(variant.model.tasks[0].key.text == narrow.key.text);
}

TEST_CASE("A dead channel of floats still makes a NaN of an infinite input") {
  const float input = GENERATE(INFINITY, -INFINITY, NAN);
  const int live = GENERATE(0, 1, 8);
  const Variant variant = checked(description(PrunedLayers{.live = live}), input);
  CHECK(variant.model.tasks[1].workload.stages[0].shape.back() == (live == 8 ? 16 : 8));
}

TEST_CASE("A tiny filter is dead only if no input can make it count") {
  const float huge = 1e37F;
  const auto is_dropped = [&](double filter, double depthwise) {
    return !checked(description(PrunedLayers{.dead_weight = filter, .depthwise_weight = depthwise}),
                    huge)
                .taken.empty();
  };
  CHECK(is_dropped(1e-30, 1e-30));
  CHECK_FALSE(is_dropped(1e-30, 0.5));
  CHECK_FALSE(is_dropped(1e-30, 1e30));
  CHECK_FALSE(is_dropped(1e-10, 1e-30));
}

TEST_CASE("Dead channels stay where they are few, or are needed as they are") {
  CHECK(checked(description(PrunedLayers{.live = 26})).taken.empty());
  const std::string more = GENERATE(R"({"op": "softmax", "name": "y", "inputs": ["b"]})",
                                    R"({"op": "relu", "name": "y", "inputs": ["b"]})",
                                    R"({"op": "concat", "name": "y", "inputs": ["a", "c"]})");
  CHECK(checked(description(PrunedLayers{.more = "," + more})).taken.empty());
}

TEST_CASE("Dead channels are followed through pools and a flattening") {
  const Variant variant =
      checked(description(PrunedLayers{.quantized = GENERATE(false, true), .more = R"(,
      {"op": "max_pool", "name": "pooled", "inputs": ["b"], "window": 2},
      {"op": "reshape", "name": "flat", "inputs": ["pooled"], "shape": [1, 640]},
      {"op": "dense", "name": "y", "inputs": ["flat", {"shape": [3, 640], "seed": 5}]})"}));
  const auto sums_live_channels = [](const Task& task) {
    return std::ranges::count(task.workload.stages, Shape{160}, &Stage::reduction) == 1;
  };
  CHECK(std::ranges::count_if(variant.model.tasks, sums_live_channels) == 1);
}

TEST_CASE("Floats that are bytes times a scale stay bytes where memory is scarce") {
  const std::string weights =
      GENERATE(R"(, "quantization": "per_channel")", R"(, "quantization": "per_tensor")", "");
  const std::string bias = GENERATE(R"(, {"shape": [6], "seed": 2})", "");
  const Graph graph =
      graph_of(description(R"({"name": "x", "shape": [1, 5, 6, 4]})",
                           fmt::format(R"({{"op": "conv", "name": "y", "padding": "same",
                      "inputs": ["x", {{"shape": [6, 3, 3, 4], "seed": 1{}}}{}]}})",
                                       weights, bias)));
  const auto never = [](const Alternative& /*any*/) { return false; };
  const Model model(graph);
  CHECK(vary(model, wishes_for(parse_target("x86-64")), never).taken.empty());
  const Variant variant = vary(model, wishes_for(parse_target("cortex-m4")), never);
  CAPTURE(weights, bias);
  CHECK((3 * variant.model.constant_bytes() < model.constant_bytes()) == !weights.empty());
  Random random(1);
  const std::vector inputs{random_tensor(model.inputs.front().type, random, 0)};
  check_equal(evaluate(variant.model, inputs).front(), evaluate(graph, inputs).front());
}

TEST_CASE("Running sums in blocks are right for any length, axis and direction") {
  Random random(0);
  for (int round = 0; round < 60; ++round) {
    Shape shape{random.between(1, 3), random.between(1, 3), random.between(1, 9)};
    const int64_t axis = random.below(3);
    shape[axis] = random.chance(0.3) ? 8 * random.between(3, 70) : random.between(17, 600);
    const std::string text = description(
        fmt::format(R"({{"name": "x", "shape": [{}], "type": "{}"}})", fmt::join(shape, ","),
                    round % 2 == 0 ? "float32" : "int32"),
        fmt::format(R"({{"op": "cumulative_sum", "name": "y", "inputs": ["x"], "axis": {},
                        "exclusive": {}, "reverse": {}}})",
                    axis, random.chance(0.5), random.chance(0.5)));
    const Variant variant = checked(text);
    REQUIRE(variant.taken.size() == 1);
    CHECK(operations_of(variant.model) < 25.0 * static_cast<double>(element_count(shape)));

    // The evaluator takes a short cut too, so it is held to the definition.
    const Workload plain = task_of(text).workload;
    const Tensor input = random_tensor(plain.parameters[0].type, random, 1000);
    const auto lookup = [&](TensorId /*only*/) -> const Tensor& { return input; };
    check_equal(evaluate(plain.stages[0], lookup),
                evaluate_point_by_point(plain.stages[0], lookup));
  }
}

TEST_CASE("Pools in passes are right for any window") {
  Random random(0);
  int separated = 0;
  for (int round = 0; round < 80; ++round) {
    const bool is_max = random.chance(0.5);
    Shape shape{random.between(1, 2)};
    Shape window;
    for (int64_t axis = random.between(2, 3); axis > 0; --axis) {
      shape.push_back(random.between(11, 14));
      window.push_back(random.between(2, 6));
    }
    shape.push_back(random.between(1, 3));
    const std::string text = description(
        fmt::format(
            R"({{"name": "x", "shape": [{}]{}}})", fmt::join(shape, ","),
            random.chance(0.3) ? R"(, "quantization": {"scale": 0.1, "zero_point": 3})" : ""),
        fmt::format(
            R"({{"op": "{}_pool", "name": "y", "inputs": ["x"], "window": [{}], "strides": {},
                        "dilations": {}, "padding": "{}"}})",
            is_max ? "max" : "average", fmt::join(window, ","), random.between(1, 2),
            random.chance(0.2) ? 2 : 1, random.chance(0.5) ? "same" : "valid"));
    separated += static_cast<int>(checked(text).taken.size());
  }
  CHECK(separated >= 30);
}

TEST_CASE("A wide pool is separated for sure, a small one only if it is wanted") {
  const auto taken = [](int window) {
    const Model model(graph_of(unary("max_pool", {1, 20, 20, 8},
                                     fmt::format(R"("window": {}, "padding": "same")", window))));
    int asked = 0;
    const Variant variant =
        vary(model, {}, [&](const Alternative& /*any*/) { return ++asked < 0; });
    return std::pair(static_cast<int>(variant.taken.size()), asked);
  };
  CHECK(taken(2) == std::pair(0, 0));
  CHECK(taken(3) == std::pair(0, 1));
  CHECK(taken(5) == std::pair(1, 0));
}

TEST_CASE("Channels stay last through a norm, a pool and a concatenation") {
  const Variant variant = checked(planar_layers());
  REQUIRE(kinds_in(variant) == std::vector<std::string>{"channels last"});
  CHECK_FALSE(variant.taken[0].is_sure);
  CHECK(variant.model.tasks[0].workload.stages.back().shape == Shape{36, 16});
  // The scale and the ReLU have joined the norm.
  CHECK(variant.model.tasks[1].origins == std::vector<size_t>{1, 2});
  CHECK(variant.places_of_origins().at(2) == 1);
}

TEST_CASE("A shuffle of channels is not handed on to a depthwise layer") {
  const int64_t groups = GENERATE(1, 16);
  const Variant variant = checked(
      description(R"({"name": "x", "shape": [1, 5, 5, 8]})", fmt::format(R"(
      {{"op": "conv", "name": "a", "inputs": ["x", {{"shape": [16, 1, 1, 8], "seed": 1}}]}},
      {{"op": "reshape", "name": "b", "inputs": ["a"], "shape": [25, 4, 4]}},
      {{"op": "transpose", "name": "c", "inputs": ["b"], "permutation": [0, 2, 1]}},
      {{"op": "reshape", "name": "d", "inputs": ["c"], "shape": [1, 5, 5, 16]}},
      {{"op": "conv", "name": "y", "groups": {}, "padding": "same",
       "inputs": ["d", {{"shape": [16, 3, 3, {}], "seed": 2}}]}})",
                                                                         groups, 16 / groups)));
  CHECK(variant.taken.size() == (groups == 1 ? 1 : 0));
}

TEST_CASE("Layers are chained around the largest tensors first, and only around large ones") {
  const Model model(graph_of(description(PrunedLayers{.live = 32, .more = R"(,
      {"op": "max_pool", "name": "y", "inputs": ["c"], "window": 2})"})));
  const auto chained = [&](int64_t bytes) {
    return vary(model, {.large_bytes = bytes, .needs_memory = true}, {})
        .model.tasks.front()
        .origins;
  };
  constexpr int64_t largest = int64_t{5} * 6 * 32 * sizeof(float);
  CHECK(chained(largest + 1) == std::vector<size_t>{0});
  CHECK(chained(largest) == std::vector<size_t>{0, 1, 2});
  CHECK(chained(1) == std::vector<size_t>{0, 1, 2});
}

TEST_CASE("A choice is known by its layers, whatever else the model has") {
  const std::string pool = R"({"op": "max_pool", "name": "y", "inputs": ["a"], "window": 3})";
  const auto key_after = [&](const std::string& first, int64_t side) {
    return with_all(description(fmt::format(R"({{"name": "x", "shape": [1, {0}, {0}, 8]}})", side),
                                first + "," + pool))
        .taken.at(0)
        .key()
        .structure;
  };
  const std::string softmax = R"({"op": "softmax", "name": "a", "inputs": ["x"]})";
  const std::string conv =
      R"({"op": "conv", "name": "a", "inputs": ["x", {"shape": [8, 1, 1, 8], "seed": 1}]})";
  CHECK(key_after(softmax, 40) == key_after(conv, 40));
  CHECK(key_after(softmax, 40) != key_after(softmax, 41));
}

}  // namespace
}  // namespace whet::testing
