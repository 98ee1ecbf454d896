// Elementwise operators, reductions and data movement, in what ONNX's node tests leave out.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "testing.h"
#include "whet/graph/operators.h"
#include "whet/support/random.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

using Integers = std::vector<int64_t>;
using Floats = std::vector<float>;
using testing::contains;

constexpr float infinity = std::numeric_limits<float>::infinity();

Tensor floats(const Floats& values) {
  return Tensor::of_floats({std::ssize(values)}, values);
}

Tensor integers(const Shape& shape, const Integers& values, DType dtype = DType::I32) {
  return Tensor::of_words({dtype, shape}, values);
}

/// 0, 1, 2 and so on.
Tensor counting(const Shape& shape) {
  Integers values(element_count(shape));
  std::iota(values.begin(), values.end(), 0);
  return integers(shape, values);
}

Graph graph_of(std::string_view name, const std::vector<Tensor>& inputs, Attributes attributes) {
  Graph graph;
  Call call{.attributes = std::move(attributes)};
  for (const Tensor& input : inputs) {
    call.inputs.emplace_back(graph.input("input", input.type()));
  }
  for (const Value& result : apply(graph, name, call)) {
    graph.output("output", result);
  }
  return graph;
}

Tensor run(std::string_view name, const std::vector<Tensor>& inputs, Attributes attributes = {}) {
  return evaluate(graph_of(name, inputs, std::move(attributes)), inputs).back();
}

bool is_near(double actual, double expected) {
  const auto wanted = static_cast<float>(expected);
  return actual == wanted || (std::isnan(actual) && std::isnan(wanted)) ||
         std::abs(actual - wanted) <= (2e-6 * std::abs(wanted)) + 1e-37;
}

bool has_only_affine_loads(const Graph& graph) {
  return std::ranges::all_of(graph.entries(), [](const Graph::Entry& entry) {
    return !entry.stage || std::ranges::all_of(loads_in(entry.stage->body), [](const Expr& read) {
      return !read->access.is_gather() && read->access.offset().is_affine();
    });
  });
}

TEST_CASE("Composed functions keep their relative accuracy from tiny to huge arguments") {
  const std::map<std::string, double (*)(double)> functions = {
      {"asin", std::asin},
      {"acos", std::acos},
      {"atan", std::atan},
      {"sinh", std::sinh},
      {"cosh", std::cosh},
      {"asinh", std::asinh},
      {"acosh", std::acosh},
      {"atanh", std::atanh},
      {"expm1", std::expm1},
      {"log1p", std::log1p},
      {"sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
      {"elu", [](double x) { return x < 0 ? std::expm1(x) : x; }},
      {"softplus", [](double x) { return x > 50 ? x : std::log1p(std::exp(x)); }},
  };
  Floats points = {0, std::nanf("")};
  for (const float size : {1e-30F, 1e-9F, 1e-4F, 0.3F, 0.7F, 0.9999F, 1.0F, 1.0001F, 2.5F, 30.0F,
                           89.0F, 4000.0F, 5000.0F, 1e30F, infinity}) {
    points.insert(points.end(), {size, -size});
  }
  for (const auto& [name, function] : functions) {
    const Tensor results = run(name, {floats(points)});
    for (int64_t index = 0; index < results.size(); ++index) {
      INFO(fmt::format("{}({}) gave {}", name, points[index], results.number(index)));
      CHECK(is_near(results.number(index), function(points[index])));
    }
  }
}

TEST_CASE("A float remainder is exact for any quotient") {
  Random random(1);
  Floats dividends = {5, infinity, 5, 0, 1e38F};
  Floats divisors = {0, 3, infinity, 3, 1e-45F};
  for (int sample = 0; sample < 2000; ++sample) {
    dividends.push_back(float_of(static_cast<Word>(random.bits())));
    divisors.push_back(float_of(static_cast<Word>(random.bits())));
  }
  const Tensor results = run("remainder", {floats(dividends), floats(divisors)});
  for (int64_t index = 0; index < results.size(); ++index) {
    const float expected = std::fmod(dividends[index], divisors[index]);
    REQUIRE((std::isnan(expected) ? std::isnan(results.number(index))
                                  : results.number(index) == expected));
  }
}

TEST_CASE("Integer division, remainders and powers follow their signs") {
  const std::vector operands = {integers({5}, {7, -7, 7, -7, 6}),
                                integers({5}, {2, 2, -2, -2, -3})};
  CHECK(run("div", operands).words() == Integers{3, -3, -3, 3, -2});
  CHECK(run("floor_div", operands).words() == Integers{3, -4, -4, 3, -2});
  CHECK(run("floor_mod", operands).words() == Integers{1, 1, -1, -1, 0});
  CHECK(run("pow", {integers({6}, {3, -1, -1, 2, 0, 0}, DType::I64),
                    integers({6}, {39, 1001, -3, -1, 0, 64}, DType::I64)})
            .words() == Integers{4052555153018976267, -1, -1, 0, 1, 0});
}

TEST_CASE("Dividing by a constant gives the exact quotient") {
  const float divisor = GENERATE(41.0F, 8.0F);
  Graph graph;
  const Tensor input = floats({divisor, 3 * divisor});
  const Value constant = graph.constant(floats({divisor}));
  graph.output("y", apply(graph, "div", {.inputs = {graph.input("x", input.type()), constant}})[0]);
  CHECK(evaluate(graph, {&input, 1})[0] == floats({1, 3}));
}

TEST_CASE("Reductions treat infinities, NaN and empty rows as NumPy does") {
  CHECK(run("reduce_log_sum_exp", {floats({1000, -infinity})}).number(0) == 1000);
  CHECK(run("reduce_log_sum_exp", {floats({-infinity, -infinity})}).number(0) == -infinity);
  CHECK(run("arg_max", {floats({1, std::nanf(""), 9})}).word(0) == 1);
  CHECK(run("arg_min", {floats({1, 0, 0, 2})}, {{"last", true}}).word(0) == 2);
  CHECK(run("reduce_prod", {floats({})}).number(0) == 1);
  CHECK(run("reduce_mean", {integers({2}, {120, 124}, DType::I8)}).word(0) == 122);
  CHECK(run("reduce_any", {integers({2, 2}, {0, 0, 0, 1}, DType::Bool)}, {{"axes", Integers{1}}})
            .words() == Integers{0, 1});
  CHECK(run("cumulative_sum", {integers({3}, {1, 2, 4})}, {{"exclusive", true}, {"reverse", true}})
            .words() == Integers{6, 4, 0});
}

TEST_CASE("Normalizations are accurate far from zero, and leave zeros alone") {
  const Attributes exact = {{"epsilon", 0.0}};
  CHECK(run("layer_norm", {floats({1e6F - 1, 1e6F + 1})}, exact) == floats({-1, 1}));
  CHECK(run("rms_norm", {floats({-2, 2})}, exact) == floats({-1, 1}));
  CHECK(run("group_norm", {floats({0, 2, 14, 10}).reshaped({1, 4})},
            {{"groups", int64_t{2}}, {"epsilon", 0.0}}) == floats({-1, 1, 1, -1}).reshaped({1, 4}));
  CHECK(run("l2_normalize", {floats({0, 0})}) == floats({0, 0}));
  CHECK(run("l2_normalize", {floats({3, 4})}) == floats({0.6F, 0.8F}));
}

TEST_CASE("Padding with the input's own elements may be wider than the input") {
  const auto padded = [](const std::string& mode) {
    return run("pad", {counting({3})},
               {{"before", Integers{4}}, {"after", Integers{2}}, {"mode", mode}})
        .words();
  };
  CHECK(padded("edge") == Integers{0, 0, 0, 0, 0, 1, 2, 2, 2});
  CHECK(padded("reflect") == Integers{0, 1, 2, 1, 0, 1, 2, 1, 0});
  CHECK(padded("symmetric") == Integers{2, 2, 1, 0, 0, 1, 2, 2, 1});
  CHECK(padded("wrap") == Integers{2, 0, 1, 2, 0, 1, 2, 0, 1});
}

TEST_CASE("A concatenation takes hundreds of parts, some of them empty") {
  std::vector<Tensor> parts;
  for (int64_t part = 0; part < 300; ++part) {
    parts.push_back(integers({1}, {part}));
    parts.push_back(integers({0}, {}));
  }
  CHECK(run("concat", parts) == counting({300}));
}

TEST_CASE("Regular rearrangements need no division and no gather") {
  const std::vector image = {counting({1, 2, 2, 4})};
  const Attributes blocks = {{"block_size", int64_t{2}}};
  CHECK(has_only_affine_loads(graph_of("tile", image, {{"repeats", Integers{1, 2, 3, 2}}})));
  CHECK(has_only_affine_loads(graph_of("resize", image, {{"shape", Integers{1, 4, 6, 4}}})));
  CHECK(has_only_affine_loads(graph_of("depth_to_space", image, blocks)));
  CHECK(has_only_affine_loads(graph_of("space_to_depth", image, blocks)));
  CHECK_FALSE(has_only_affine_loads(graph_of("resize", image, {{"shape", Integers{1, 3, 3, 4}}})));
}

TEST_CASE("A gather's index outside the table is an error") {
  const auto gathered = [](int64_t index) {
    return run("gather", {counting({4}), integers({1}, {index}, DType::I64)}).word(0);
  };
  CHECK(gathered(-4) == 0);
  CHECK(gathered(3) == 3);
  CHECK_THROWS_AS(gathered(4), UserError);
  CHECK_THROWS_AS(gathered(-5), UserError);
  CHECK_THROWS_AS(gathered(int64_t{1} << 32), UserError);
  CHECK(run("gather", {counting({2, 3}), integers({2, 1}, {2, 0})},
            {{"axis", int64_t{1}}, {"batch_dims", int64_t{1}}})
            .words() == Integers{2, 3});
}

TEST_CASE("Einstein's notation covers traces, ellipses and chains") {
  const auto einsum = [](const std::string& equation, const std::vector<Tensor>& inputs) {
    return run("einsum", inputs, {{"equation", equation}}).words();
  };
  const Tensor matrix = counting({2, 2});
  CHECK(einsum("ii", {matrix}) == Integers{3});
  CHECK(einsum("ba", {matrix}) == Integers{0, 2, 1, 3});
  CHECK(einsum("...j, j -> ...", {matrix, counting({2})}) == Integers{1, 3});
  CHECK(einsum("ij,jk,kl->li", {matrix, matrix, matrix}) == Integers{6, 22, 11, 39});
  CHECK_THROWS_WITH(einsum("ij->k", {matrix}), contains("no input has"));
  CHECK_THROWS_WITH(einsum("ijk", {matrix}), contains("does not fit"));
}

TEST_CASE("Operands that make no sense are refused by name") {
  const Tensor matrix = counting({2, 3});
  CHECK_THROWS_WITH(run("add", {matrix, counting({2})}), contains("2x3 and 2 do not broadcast"));
  CHECK_THROWS_WITH(run("add", {matrix, floats({1})}), contains("int32 and float32"));
  CHECK_THROWS_WITH(run("exp", {matrix}), contains("takes float32, not int32"));
  CHECK_THROWS_WITH(run("concat", {matrix, counting({3, 3})}), contains("cannot be joined"));
  CHECK_THROWS_WITH(run("reduce_sum", {matrix}, {{"axes", Integers{1, -1}}}), contains("twice"));
  CHECK_THROWS_WITH(run("split", {matrix}, {{"sizes", Integers{1, 1}}}), contains("add up"));
  CHECK_THROWS_WITH(run("reshape", {matrix}, {{"shape", Integers{4, -1}}}), contains("4x-1"));
  CHECK_THROWS_AS(run("tile", {matrix}, {{"repeats", Integers{1 << 30, 1 << 30}}}), UserError);
}

}  // namespace
}  // namespace whet
