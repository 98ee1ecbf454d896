// Convolutions, products, pools and softmax against plain loops.
#include <algorithm>
#include <cmath>
#include <limits>

#include "operands.h"
#include "testing.h"

namespace whet {
namespace {

using namespace testing;

std::vector<Shape> points_of(const Shape& shape) {
  std::vector<Shape> points(element_count(shape), shape);
  const Shape strides = dense_strides(shape);
  for (int64_t offset = 0; offset < std::ssize(points); ++offset) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      points[offset][axis] = offset / strides[axis] % shape[axis];
    }
  }
  return points;
}

/// Nothing if the point is outside.
std::optional<int64_t> offset_of(const Shape& point, const Shape& shape) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (point[axis] < 0 || point[axis] >= shape[axis]) {
      return std::nullopt;
    }
    offset = (offset * shape[axis]) + point[axis];
  }
  return offset;
}

Shape random_sizes(Random& random, size_t count, int64_t least, int64_t most) {
  Shape sizes(count);
  std::ranges::generate(sizes, [&] { return random.between(least, most); });
  return sizes;
}

Shape between(int64_t first, Shape middle, int64_t last) {
  middle.insert(middle.begin(), first);
  middle.push_back(last);
  return middle;
}

/// Floats, or integers of either sign with any zero point; known early or not.
Given random_operand(Random& random, bool real, const Shape& shape, bool may_be_constant) {
  const DType dtype =
      real ? DType::F32 : random.pick(std::vector{DType::I8, DType::U8, DType::I16});
  Given given{random_elements(random, {dtype, shape}), {}, may_be_constant && random.chance(0.5)};
  if (size_of(dtype) == 1) {
    const int64_t zero = random.pick(Shape{0, min_of(dtype), max_of(dtype), 5});
    given.quantization = Quantization{{1.0F}, {zero}};
  }
  return given;
}

TEST_CASE("Convolutions and their transposes agree with plain loops") {
  const bool transposed = GENERATE(false, true);
  for (int seed = 0; seed < 60; ++seed) {
    CAPTURE(transposed, seed);
    Random random(seed);
    const bool real = random.chance(0.3);
    const size_t rank = random.between(1, 3);
    const Shape strides = random_sizes(random, rank, 1, rank == 3 ? 2 : 3);
    const Shape dilations = random_sizes(random, rank, 1, 2);
    const Shape pads = random_sizes(random, 2 * rank, 0, 2);
    const int64_t groups = random.between(1, 3);
    const int64_t ins = random.between(1, 2);
    const int64_t outs = random.between(1, 2);
    const Shape window = random_sizes(random, rank, 1, rank == 3 ? 2 : 3);
    const Shape image = random_sizes(random, rank, 5, rank == 3 ? 5 : 7);
    const Given input = random_operand(random, real, between(1, image, groups * ins), false);
    const Given weights = random_operand(random, real, between(groups * outs, window, ins), true);
    const DType sum_type = real ? DType::F32 : DType::I32;
    const Given bias{random_elements(random, {sum_type, {groups * outs}}), {}, true};

    const Tensor result = result_of(transposed ? "conv_transpose" : "conv", {input, weights, bias},
                                    {.attributes = {{"strides", strides},
                                                    {"dilations", dilations},
                                                    {"pads", pads},
                                                    {"groups", groups}},
                                     .output_dtype = sum_type});

    Shape shape = between(1, image, groups * outs);
    for (size_t axis = 0; axis < rank; ++axis) {
      const int64_t reach = (dilations[axis] * (window[axis] - 1)) - pads[axis] - pads[rank + axis];
      shape[axis + 1] = transposed ? ((image[axis] - 1) * strides[axis]) + reach + 1
                                   : ((image[axis] - 1 - reach) / strides[axis]) + 1;
    }
    REQUIRE(result.shape() == shape);
    std::vector<double> expected(result.size());
    for (size_t offset = 0; offset < expected.size(); ++offset) {
      expected[offset] = bias.centered(static_cast<int64_t>(offset) % shape.back());
    }
    // A tap joins a place in the coarser tensor to one in the finer.
    const Shape& coarse = transposed ? input.tensor.shape() : shape;
    const std::vector<Shape> taps = points_of(weights.tensor.shape());
    for (Shape place : points_of({coarse.begin(), coarse.end() - 1})) {
      for (int64_t index = 0; index < std::ssize(taps); ++index) {
        const Shape& tap = taps[index];
        Shape from = place;
        Shape to = place;
        for (size_t axis = 1; axis <= rank; ++axis) {
          (transposed ? to : from)[axis] = (place[axis] * strides[axis - 1]) +
                                           (tap[axis] * dilations[axis - 1]) - pads[axis - 1];
        }
        from.push_back((tap[0] / outs * ins) + tap.back());
        to.push_back(tap[0]);
        const std::optional<int64_t> source = offset_of(from, input.tensor.shape());
        const std::optional<int64_t> target = offset_of(to, shape);
        if (source && target) {
          expected[*target] += input.centered(*source) * weights.centered(index);
        }
      }
    }
    REQUIRE(numbers_in(result) == expected);
  }
}

TEST_CASE("An infinity reaches only the results of a transposed convolution that its taps do") {
  const int64_t size = GENERATE(1, 2, 3, 4);
  const int64_t stride = GENERATE(1, 2, 3);
  const int64_t dilation = GENERATE(1, 2);
  CAPTURE(size, stride, dilation);
  const std::vector<float> input = {1, std::numeric_limits<float>::infinity(), 2};
  std::vector<double> expected((2 * stride) + ((size - 1) * dilation) + 1);
  for (int64_t place = 0; place < std::ssize(input); ++place) {
    for (int64_t tap = 0; tap < size; ++tap) {
      expected[(place * stride) + (tap * dilation)] += input[place];
    }
  }
  const Given weights{Tensor::of_floats({1, size, 1}, std::vector<float>(size, 1)), {}, true};
  CHECK(numbers_in(result_of("conv_transpose", {{Tensor::of_floats({1, 3, 1}, input)}, weights},
                             {.attributes = {{"strides", stride}, {"dilations", dilation}}})) ==
        expected);
}

TEST_CASE("A transposed convolution is one convolution unless a zero tap can meet an infinity") {
  const auto is_one = [](DType type, int64_t length, int64_t size) {
    Graph graph;
    const auto quantization =
        is_float(type) ? std::nullopt : std::optional(Quantization{{0.5F}, {0}});
    apply(graph, "conv_transpose",
          {.inputs = {graph.input("x", {type, {1, length, 2}}, quantization),
                      graph.input("w", {DType::F32, {2, size, 2}})},
           .attributes = {{"strides", int64_t{2}}}});
    return std::ranges::count(graph.operations(), "overlap_add") == 0;
  };
  CHECK_FALSE(is_one(DType::F32, 5, 3));
  CHECK(is_one(DType::F32, 5, 4));
  CHECK(is_one(DType::F32, 1, 3));
  CHECK(is_one(DType::I8, 5, 3));
}

TEST_CASE("Matrix products broadcast their batches, whichever operand is constant") {
  for (int seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const bool real = random.chance(0.3);
    const Shape sizes = random_sizes(random, 3, 1, 4);
    const int64_t depth = sizes[2];
    const Given left = random_operand(random, real, {2, 1, sizes[0], depth}, true);
    const Given right = random_operand(random, real, {3, depth, sizes[1]}, true);
    const Tensor result =
        result_of("matmul", {left, right}, {.output_dtype = real ? DType::F32 : DType::I32});

    REQUIRE(result.shape() == Shape{2, 3, sizes[0], sizes[1]});
    std::vector<double> expected;
    for (const Shape& at : points_of(result.shape())) {
      double& sum = expected.emplace_back();
      for (int64_t inner = 0; inner < depth; ++inner) {
        sum += left.centered((((at[0] * sizes[0]) + at[2]) * depth) + inner) *
               right.centered((((at[1] * depth) + inner) * sizes[1]) + at[3]);
      }
    }
    REQUIRE(numbers_in(result) == expected);
  }
}

TEST_CASE("A vector loses its dimension in a product, and dense takes outputs x inputs") {
  const Given vector = floats({2}, {1, -10});
  const Given matrix = floats({2, 2}, {1, 2, 3, 4});
  CHECK(result_of("matmul", {vector, matrix}) == floats({2}, {-29, -38}).tensor);
  CHECK(result_of("matmul", {matrix, vector}) == floats({2}, {-19, -37}).tensor);
  CHECK(result_of("matmul", {vector, vector}) == floats({}, {101}).tensor);
  CHECK(result_of("dense", {vector, matrix, floats({2}, {30, 30})},
                  {.attributes = {{"activation", "relu6"}}}) == floats({2}, {6, 0}).tensor);
}

TEST_CASE("Pools treat padding, dilation and a last partial window as asked") {
  const auto pooled = [](const char* name, Attributes attributes) {
    attributes["window"] = Shape{2};
    return numbers_in(result_of(name, {floats({1, 5, 1}, {-2, -4, 6, 8, -10})},
                                {.attributes = std::move(attributes)}));
  };
  const Attributes::value_type by_two{"strides", Shape{2}};
  CHECK(pooled("max_pool", {by_two}) == Numbers{-2, 8});
  CHECK(pooled("max_pool", {by_two, {"padding", "same"}}) == Numbers{-2, 8, -10});
  CHECK(pooled("max_pool", {by_two, {"padding", "same_lower"}}) == Numbers{-2, 6, 8});
  CHECK(pooled("max_pool", {{"dilations", Shape{3}}}) == Numbers{8, -4});
  CHECK(pooled("average_pool", {by_two, {"ceil_mode", true}}) == Numbers{-3, 7, -10});
  CHECK(pooled("average_pool", {by_two, {"pads", Shape{1, 0}}}) == Numbers{-2, 1, -1});
  CHECK(pooled("average_pool", {by_two, {"pads", Shape{1, 0}}, {"count_include_pad", true}}) ==
        Numbers{-1, 1, -1});
  // What hangs over the end is not padding, and a window never starts there.
  CHECK(pooled("average_pool", {by_two, {"ceil_mode", true}, {"count_include_pad", true}}) ==
        Numbers{-3, 7, -10});
  CHECK(pooled("max_pool", {by_two, {"ceil_mode", true}, {"pads", Shape{1}}}) == Numbers{-2, 6, 8});
}

TEST_CASE("Softmax survives large and infinite inputs, along any axis") {
  const float infinity = std::numeric_limits<float>::infinity();
  const Given input = floats({2, 2}, {1000, -infinity, 1000, 3});
  const Call columns{.attributes = {{"axis", int64_t{0}}}};
  CHECK(numbers_in(result_of("softmax", {input}, columns)) == std::vector{0.5, 0.0, 0.5, 1.0});
  const Tensor logarithms = result_of("log_softmax", {input}, columns);
  CHECK(std::abs(logarithms.number(0) - std::log(0.5)) < 1e-6);
  CHECK(logarithms.number(1) == -infinity);
}

TEST_CASE("Layers refuse operands that do not fit") {
  Random random(0);
  const auto of = [&](const Shape& shape, DType dtype = DType::F32) {
    return Given{random_elements(random, {dtype, shape})};
  };
  const Given image = of({1, 4, 4, 2});
  const auto conv = [&](const Shape& weights, const Attributes& attributes = {}) {
    return result_of("conv", {image, of(weights)}, {.attributes = attributes});
  };
  CHECK_THROWS_WITH(conv({3, 1, 1, 5}), contains("do not suit 2 input channels"));
  CHECK_THROWS_WITH(conv({3, 1, 2}), contains("as many dimensions"));
  CHECK_THROWS_WITH(conv({3, 5, 1, 2}), contains("spans 5 elements"));
  CHECK_THROWS_WITH(conv({3, 1, 1, 2}, {{"strides", Shape{0}}}), contains("'strides' holds 0"));
  CHECK_THROWS_WITH(conv({3, 1, 1, 2}, {{"groups", int64_t{0}}}), contains("'groups' 0"));
  CHECK_THROWS_WITH(conv({3, 1, 1, 2}, {{"pads", Shape{1, 1}}}), contains("needs 1 or 4"));
  CHECK_THROWS_WITH(conv({3, 1, 1, 2}, {{"pads", Shape{1}}, {"padding", "same"}}),
                    contains("keep one"));
  CHECK_THROWS_WITH(conv({3, 3, 3, 2}, {{"dilations", Shape{max_elements}}}),
                    contains("too large"));
  CHECK_THROWS_WITH(result_of("dense", {image, of({3, 2}), of({4})}),
                    contains("3 output channels"));
  CHECK_THROWS_WITH(result_of("dense", {image, of({3, 2}, DType::I8)}),
                    contains("cannot multiply"));
  CHECK_THROWS_WITH(result_of("matmul", {image, of({3, 2})}), contains("inner sizes differ"));
}

}  // namespace
}  // namespace whet
