// Quantized sums that reach the end of int32.
#include "operands.h"
#include "testing.h"
#include "whet/graph/tasks.h"

namespace whet {
namespace {

using namespace testing;
using Words = std::vector<Word>;

Given quantized(DType type, const Shape& shape, const Words& words, int64_t zero_point,
                bool constant) {
  return {Tensor::of_words({type, shape}, words), Quantization{{1.0F}, {zero_point}}, constant};
}

Given filled(DType type, const Shape& shape, Word word, int64_t zero_point, bool constant) {
  return quantized(type, shape, Words(element_count(shape), word), zero_point, constant);
}

Call to_floats(bool wraps = false) {
  return {.attributes = {{"wrap_sums", wraps}}, .output_dtype = DType::F32};
}

/// Whether a dense layer with constant weights is done in int32 alone, as if it could wrap.
bool keeps_to_int32(const Words& weights, int64_t zero_point, const Words& bias) {
  const auto text = [&](bool wraps) {
    const int64_t channels = std::ssize(bias);
    const int64_t depth = std::ssize(weights) / channels;
    Graph graph;
    Call call = to_floats(wraps);
    call.inputs = {graph.input("x", {DType::U8, {1, depth}}, Quantization{{1.0F}, {zero_point}}),
                   graph.constant(Tensor::of_words({DType::I8, {channels, depth}}, weights),
                                  Quantization{{1.0F}, {0}}),
                   graph.constant(Tensor::of_words({DType::I32, {channels}}, bias))};
    graph.output("y", apply(graph, "dense", call)[0]);
    return extract_tasks(graph).front().key.text;
  };
  return text(false) == text(true);
}

TEST_CASE("Weights less their zero points take 16 bits only where some need them") {
  const auto types_of_weights = [](const Words& zero_points) {
    const Tensor weights = Tensor::of_words({DType::U8, {2, 3}}, Words{0, 100, 200, 250, 251, 255});
    Graph graph;
    Call call = to_floats();
    call.inputs = {graph.input("x", {DType::U8, {1, 3}}, Quantization{{1.0F}, {0}}),
                   graph.constant(weights, Quantization{{1.0F, 1.0F}, zero_points})};
    apply(graph, "dense", call);
    std::vector<DType> types;
    for (const Graph::Entry& entry : graph.entries()) {
      if (entry.constant && entry.type.shape == weights.shape()) {
        types.push_back(entry.type.dtype);
      }
    }
    return types;
  };
  CHECK(types_of_weights({73, 128}) == std::vector{DType::U8, DType::I8});
  CHECK(types_of_weights({73, 127}) == std::vector{DType::U8, DType::I16});
  CHECK(types_of_weights({129, 128}) == std::vector{DType::U8, DType::I16});
}

TEST_CASE("Long quantized sums do not wrap, whichever operand is constant") {
  constexpr int64_t depth = 40'000;
  const auto [name, shape] =
      GENERATE(table<std::string, Shape>({{"dense", {1, depth}},
                                          {"matmul", {depth}},
                                          {"conv", {1, 1, depth}},
                                          {"conv_transpose", {1, 1, depth}}}));
  const int constant = GENERATE(0, 1, 2);
  CAPTURE(name, constant);
  const std::vector operands = {filled(DType::U8, shape, 0, 255, constant == 0),
                                filled(DType::I8, shape, 127, -128, constant == 1)};
  CHECK(result_of(name, operands, to_floats()).number(0) == static_cast<float>(-255 * 255 * depth));
  CHECK(result_of(name, operands, to_floats(true)).number(0) > 0);
}

TEST_CASE("A bias at the end of int32 does not wrap, even where it is an input") {
  const Word bias = GENERATE(min_of(DType::I32), max_of(DType::I32));
  const bool constant = GENERATE(false, true);
  const Word weight = bias < 0 ? -126 : 126;
  const Tensor result = result_of(
      "dense",
      {filled(DType::U8, {1, 1}, 128, 0, false), filled(DType::I8, {1, 1}, weight, 0, true),
       filled(DType::I32, {1}, bias, 0, constant)},
      to_floats());
  CHECK(result.number(0) == static_cast<float>(bias + (128 * weight)));
}

TEST_CASE("A layer stays in int32 exactly as long as no input can make it wrap") {
  const Word most = max_of(DType::I32);
  const Word least = min_of(DType::I32);
  // The inputs are -100 to 155, so 2a - 3b is -665 to 610.
  CHECK(keeps_to_int32({2, -3, 2, -3}, 100, {most - 610, least + 665}));
  CHECK_FALSE(keeps_to_int32({2, -3, 2, -3}, 100, {most - 609, 0}));
  CHECK_FALSE(keeps_to_int32({2, -3, 2, -3}, 100, {0, least + 664}));
  CHECK(keeps_to_int32({0, 0, 127, 127}, 0, {most, 0}));
  CHECK(keeps_to_int32(Words(70'000, 120), 0, {0}));
  CHECK_FALSE(keeps_to_int32(Words(70'000, 121), 0, {0}));
}

}  // namespace
}  // namespace whet
