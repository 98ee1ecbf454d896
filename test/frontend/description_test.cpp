// JSON descriptions, and how read_model() tells formats apart.
#include <algorithm>
#include <cmath>
#include <set>

#include "fixed_shape.h"
#include "testing.h"
#include "whet/frontend/model.h"
#include "whet/support/file.h"
#include "whet/support/npy.h"
#include "whet/support/random.h"

namespace whet {
namespace {

using testing::contains;
using Words = std::vector<Word>;

Tensor floats(const Shape& shape, const std::vector<float>& values) {
  return Tensor::of_floats(shape, values);
}

/// A model of `operators`, from the input "x" to the output "y".
std::string model_of(const std::string& operators, const std::string& shape = "[1, 2]") {
  return R"({"version": 1, "inputs": [{"name": "x", "shape": )" + shape + R"(}], "operators": [)" +
         operators + R"(], "outputs": ["y"]})";
}

Graph parse(const std::string& text, const SizeBindings& sizes = {}) {
  return parse_model(text, ".", sizes);
}

Tensor run(const std::string& text) {
  return evaluate(parse(text), std::vector{floats({1, 2}, {1, -10})})[0];
}

std::string dense_with(const std::string& weights) {
  return model_of(R"({"op": "dense", "name": "y", "inputs": ["x", )" + weights + "]}");
}

Tensor constant_of(const std::string& keys) {
  const Graph graph = parse(R"({"version": 1, "inputs": [], "outputs": "c",
                                "constants": [{"name": "c", )" +
                            keys + "}]}");
  return evaluate(graph, {})[0];
}

TEST_CASE("A description joins operators by name") {
  CHECK(run(model_of(R"(
    {"op": "split", "inputs": "x", "outputs": ["a", "b"], "count": 2},
    {"op": "mul", "name": "c", "inputs": ["b", -0.5]},
    {"op": "concat", "name": "d", "inputs": ["c", "a"]},
    {"op": "dense", "name": "y", "inputs": ["d", {"values": [[1, 2], [3, -40]]}, null],
     "activation": "relu"})")) == floats({1, 2}, {7, 0}));
}

TEST_CASE("A description may be saved the way people and their editors save it") {
  const std::string text =
      "\xef\xbb\xbf// A comment\r\n{\"version\": 1.0, /* another */\r\n"
      "\"inputs\": [{\"name\": \"x\", \"type\": \"Float32\", \"shape\": [1.0, 2]}],\r\n"
      "\"operators\": [{\"op\": \"ReLU\", \"name\": \"y\", \"inputs\": \"x\", \"type\": null}],\r\n"
      "\"outputs\": \"y\"}\r\n";
  CHECK(run(text) == floats({1, 2}, {1, 0}));
}

TEST_CASE("Mistakes in a description are named with their place") {
  const auto node = [](const std::string& keys) { return model_of("{" + keys + "}"); };
  const std::string relu = R"("op": "relu", "name": "y", "inputs": ["x"])";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{\n\"version\": 1,\n}", "line 3, column 1"},
      {node(relu + ","), "takes no comma"},
      {"{'version': 1}", "double quotes"},
      {R"({"hidden_size": 384})", "not a model description"},
      {R"({"version": 2, "inputs": [], "new": 1})", "reads version 1, not 2"},
      {R"({"inputs": []})", "'version' is missing"},
      {R"({"version": 1, "inputs": []})", "no outputs"},
      {R"({"version": 1, "inputs": [], "Outputs": []})", "did you mean 'outputs'"},
      {std::string(100'000, '['), "deeper than the limit"},
      {node(relu) + std::string(1, '\0') + "more", "is zero"},
      {node(relu + R"(, "name": "z")"), "operators[0].name: the key is given twice"},
      {node(relu + R"(, "type": "int8")"), "operators[0] (relu 'y'): the result is float32"},
      {node(relu + R"(, "type": "double")"), "operators[0].type: there is no type 'double'"},
      {node(R"("op": "rleu", "name": "y")"), "operators[0].op: there is no operator 'rleu'"},
      {node(R"("op": "softmax", "axes": 1)"), "did you mean 'axis'"},
      {node(R"("op": "relu", "name": "x", "inputs": "x")"), "'x' is empty or already taken"},
      {node(R"("op": "relu", "name": "y", "inputs": "y")"), "earlier operator is named 'y'"},
      {node(R"("op": "split", "name": "y", "inputs": "x", "count": 2)"), "2 results, but names 1"},
      {model_of(R"({"op": "unique"}, {"op": "fft"}, {"op": "Unique"})"),
       "fft (1 use), unique (2 uses)"},
      {model_of("", "[1, 2.5]"), "inputs[0].shape[1]: expected an integer"},
      {model_of("", R"([1, "2"])"), "without quotes"},
      {model_of("", "[100000, 100000, 100000, 100000]"), "input 'x'"},
      {model_of("", "[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]"), "13 dimensions"},
      {dense_with(R"({"values": [[1, 2], [3]]})"), "inputs[1].values: expected only numbers"},
      {dense_with(R"({"values": [1, 2, 3], "shape": [2, 2]})"), "the data's is 3"},
      {dense_with(R"({"values": [[1], [2]], "shape": [1, 2]})"), "the data's is 2x1"},
      {dense_with(R"({"values": [[1, 200]], "type": "int8"})"), "200 cannot be stored as int8"},
      {dense_with(R"({"values": [[1, 2]], "seed": 1})"), "exactly one of"},
      {dense_with(R"({"shape": [40000, 40000], "seed": 1})"), "seeded elements"},
      {dense_with(R"({"file": "../w.npy"})"), "description's folder"},
      {dense_with(R"({"file": "absent.npy"})"), "absent.npy"},
  };
  for (const auto& [text, message] : cases) {
    CAPTURE(text.substr(0, 300));
    CHECK_THROWS_WITH(parse(text), contains(message));
  }
}

TEST_CASE("Weights come from a file beside the description") {
  const testing::TemporaryFolder folder;
  write_file(folder / "w.npy", encode_npy(floats({1, 2}, {3, 4})));
  write_file(folder / "model", dense_with(R"({"file": "w.npy"})"));
  CHECK(evaluate(read_model(folder / "model"), std::vector{floats({1, 2}, {1, -10})})[0] ==
        floats({1, 1}, {-37}));
}

TEST_CASE("Seeded constants never change") {
  // The C++ standard fixes this generator's 10000th number from this seed: 9981545732273789042.
  const Tensor bytes = constant_of(R"("type": "uint8", "shape": [10000], "seed": 5489,
                                      "range": [0, 255])");
  CHECK(bytes.word(9999) == 9981545732273789042U % 256);
  const Tensor weights = constant_of(R"("shape": [2500, 4], "seed": 5489)");
  const double bound = std::sqrt(6.0 / 4);
  const double fraction = static_cast<double>(9981545732273789042U >> 11U) * 0x1p-53;
  CHECK(weights.number(9999) == static_cast<float>(-bound + (2 * bound * fraction)));
}

TEST_CASE("Constants are quantized by given or fitted scales") {
  const std::string values = R"("values": [[1, -4], [0, 0], [3, 1]], "quantization": )";
  CHECK(constant_of(values + R"("per_channel")").words() == Words{32, -127, 0, 0, 127, 42});
  CHECK(constant_of(values + R"("per_tensor")").words() == Words{32, -127, 0, 0, 95, 32});
  CHECK(constant_of(values + R"({"scale": 0.5})").words() == Words{1, -4, 0, 0, 3, 1});
  CHECK(constant_of(R"("shape": [1], "seed": 0, "range": [2, 2],
                       "quantization": {"scale": 0.5, "zero_point": 3})")
            .words() == Words{7});
}

TEST_CASE("Symbolic sizes are bound by name or by shape") {
  const std::string text =
      model_of(R"({"op": "relu", "name": "y", "inputs": "x"})", R"(["batch", "length", 3])");
  const auto shape = [&](const SizeBindings& sizes) {
    return parse(text, sizes).outputs()[0].value.shape();
  };
  CHECK(shape({.dimensions = {{"length", 7}}}) == Shape{1, 7, 3});
  CHECK(shape({.shapes = {{"x", fixed_shape({2, 5, 3})}}}) == Shape{2, 5, 3});
  CHECK_THROWS_WITH(shape({}), contains("--dim length="));
  CHECK_THROWS_WITH(shape({.dimensions = {{"lenght", 7}}}), contains("batch, length"));
  CHECK_THROWS_WITH(shape({.shapes = {{"x", fixed_shape({2, 5, 4})}}}),
                    contains("is 3, but --shape gives it 4"));
  CHECK_THROWS_WITH(shape({{{"length", 7}}, {{"x", fixed_shape({2, 5, 3})}}}),
                    contains("is 7, but"));
}

TEST_CASE("An attribute's integer that is too large is refused with its place") {
  CHECK_THROWS_WITH(parse(R"({"version": 1, "inputs": {"name": "x", "shape": [4]}, "outputs": "y",
      "operators": {"op": "slice", "name": "y", "inputs": "x",
                    "starts": [1], "ends": [9223372036854775807]}})"),
                    contains("ends[0]: expected an integer, no larger than 2^53"));
}

TEST_CASE("Files that are no models are named for what they are") {
  CHECK_THROWS_WITH(parse(""), contains("empty"));
  CHECK_THROWS_WITH(parse("\n<!DOCTYPE html><html>"), contains("HTML"));
  CHECK_THROWS_WITH(parse("version https://git-lfs.github.com/spec/v1\n"), contains("Git LFS"));
  CHECK_THROWS_WITH(parse("```json\n{}\n```\n"), contains("backticks"));
  CHECK_THROWS_WITH(parse("PK\x03\x04..."), contains("ZIP"));
  CHECK_THROWS_WITH(parse("\xff\xfe{"), contains("UTF-16"));
  CHECK_THROWS_AS(parse("hello, world"), UserError);
}

TEST_CASE("The examples' seeded weights neither saturate nor die out") {
  int examples = 0;
  for (const auto& file : std::filesystem::directory_iterator(WHET_SOURCE_DIR "/examples")) {
    if (file.path().extension() != ".json") {
      continue;
    }
    CAPTURE(file.path());
    ++examples;
    const Graph graph = read_model(file.path());
    Random random(0);
    std::vector<Tensor> inputs;
    for (const Graph::Port& input : graph.inputs()) {
      Words words(input.value.type.elements());
      std::ranges::generate(words, [&] {
        const Word word = random.between(-127, 127);
        return input.value.dtype() == DType::F32 ? word_of(static_cast<float>(word) / 127) : word;
      });
      inputs.push_back(Tensor::of_words(input.value.type, words));
    }
    const Words output = evaluate(graph, inputs)[0].words();
    CHECK(std::set(output.begin(), output.end()).size() > std::min<size_t>(output.size() / 2, 100));
  }
  CHECK(examples >= 4);
}

}  // namespace
}  // namespace whet
