// The references of routines, where ties and odd values decide.
#include <cmath>

#include "operands.h"
#include "testing.h"

namespace whet::testing {
namespace {

Numbers places_of_top(const std::vector<float>& values, int64_t count, bool largest) {
  Graph graph;
  const Tensor input = Tensor::of_floats({std::ssize(values)}, values);
  const Call call{{graph.input("x", input.type())},
                  {{"count", std::vector{count}}, {"largest", largest}}};
  graph.output("y", apply(graph, "top_k", call)[1]);
  return numbers_in(evaluate(graph, {&input, 1})[0]);
}

TEST_CASE("top_k gives ties to the first, and takes NaN as the largest") {
  CHECK(places_of_top({1, 7, -0.0F, 7, 0, NAN}, 6, true) == Numbers{5, 1, 3, 0, 2, 4});
  CHECK(places_of_top({1, 7, 0, 7, -0.0F, NAN}, 4, false) == Numbers{2, 4, 0, 1});
}

TEST_CASE("nonzero has as many columns as it finds") {
  const Tensor found = result_of("nonzero", {floats({2, 3}, {0, 5, -0.0F, NAN, 0, -1})});
  CHECK(found.shape() == Shape{2, 3});
  CHECK(numbers_in(found) == Numbers{0, 1, 1, 1, 0, 2});
  CHECK(result_of("nonzero", {floats({2}, {0, 0})}).shape() == Shape{1, 0});
}

TEST_CASE("Suppression decides at its thresholds as it is told to") {
  // The second box overlaps the first by just a half, and the third has its corners swapped.
  const std::vector<Given> operands{floats({1, 3, 4}, {0, 0, 2, 2, 0, 0, 2, 1, 9, 9, 8, 8}),
                                    floats({1, 1, 3}, {3, 3, 1}), floats({}, {0.5}),
                                    floats({}, {1})};
  const auto kept = [&](bool drops, bool takes) {
    return numbers_in(result_of("non_max_suppression", operands,
                                {.attributes = {{"count", std::vector<int64_t>{3}},
                                                {"drops_equal_overlap", drops},
                                                {"takes_equal_score", takes}}}));
  };
  CHECK(kept(false, false) == Numbers{0, 1, -1});
  CHECK(kept(true, false) == Numbers{0, -1, -1});
  CHECK(kept(false, true) == Numbers{0, 1, 2});
}

TEST_CASE("A scatter takes its updates in order, and refuses a place outside") {
  const auto scattered = [](Word last, const std::string& reduction) {
    const Given places{Tensor::of_words({DType::I64, {3}}, std::vector<Word>{2, 0, last})};
    return numbers_in(result_of("scatter_elements",
                                {floats({3}, {1, 2, 3}), places, floats({3}, {10, 20, 5})},
                                {.attributes = {{"reduction", reduction}}}));
  };
  CHECK(scattered(-1, "none") == Numbers{20, 2, 5});
  CHECK(scattered(2, "add") == Numbers{21, 2, 18});
  CHECK(scattered(2, "max") == Numbers{20, 2, 10});
  CHECK_THROWS_AS(scattered(3, "none"), UserError);
}

}  // namespace
}  // namespace whet::testing
