// Arithmetic on shapes, as exporters write it, with sizes that are given at run time.
#include <numeric>

#include "onnx_text.h"

namespace whet::onnx_text {
namespace {

const SizeBindings ranges{{{"b", Interval{1, 3}}, {"s", Interval{2, 9}}}};

/// The body computes `y` from `x`, whose shape is `shape`.
std::string model_with(const std::string& body) {
  return R"((float[b, s, 4] x) => (float[] y) {
      zero = Constant<value = int64[1] {0}>()
      one = Constant<value = int64[1] {1}>()
      two = Constant<value = int64[1] {2}>()
      last = Constant<value = int64[1] {-1}>()
      unit = Constant<value = int64 {1}>()
      shape = Shape(x)
      b = Slice(shape, zero, one)
      s = Slice(shape, one, two)
      )" +
         body + "}";
}

TEST_CASE("A model that is read with ranges computes what it does when read at each size") {
  const std::string body = GENERATE(
      "rows = Mul(b, s)  to = Concat<axis = 0>(rows, last)  y = Reshape(x, to)",
      R"(to = Concat<axis = 0>(b, s, two, last)  heads = Reshape(x, to)
         turned = Transpose<perm = [0, 2, 3, 1]>(heads)
         back = Concat<axis = 0>(b, last)  y = Reshape(turned, back))",
      R"(n = Gather(shape, unit)  end = Add(n, unit)  places = Range(unit, end, unit)
         column = Unsqueeze(places, one)  floats = Cast<to = 1>(column)  y = Mul(x, floats))",
      "n = Cast<to = 1>(s)  y = Div(x, n)", "half = Div(s, two)  y = Slice(x, zero, half, one)",
      R"(half = Div(s, two)  quarter = Div(half, two)  end = Add(quarter, one)
         part = Slice(x, zero, end, one)  four = Add(two, two)  same = Div(s, four)
         rows = Add(same, one)  to = Concat<axis = 0>(b, rows, last, two)  y = Reshape(part, to))",
      "end = Add(two, two)  y = Slice(x, zero, end, one)",
      R"(count = Add(two, two)  start = Neg(count)  tail = Slice(x, start, s, one)
         head = Slice(x, zero, count, one)  sum = Add(head, tail)  best = ArgMax<axis = 1>(sum)
         y = Cast<to = 1>(best))",
      "end = Sub(s, one)  y = Slice(x, end, s, one)",
      R"(to = Concat<axis = 0>(s, s)  ones = ConstantOfShape<value = float[1] {1}>(to)
         mask = Trilu<upper = 0>(ones)  y = MatMul(mask, x))",
      R"(first = Slice(x, zero, one, one)  wanted = Concat<axis = 0>(last, s, last)
         open = Equal(wanted, last)  to = Where(open, one, wanted)  y = Expand(first, to))");
  CAPTURE(body);
  const Graph ranged = graph_of(model_with(body), ranges);
  for (const Shape& run : {Shape{1, 2}, {2, 5}, {3, 9}}) {
    std::vector<float> ramp(run[0] * run[1] * 4);
    std::iota(ramp.begin(), ramp.end(), 1.0F);
    const std::vector inputs{Tensor::of_floats({run[0], run[1], 4}, ramp)};
    const Graph fixed = graph_of(model_with(body), {{{"b", run[0]}, {"s", run[1]}}});
    CHECK(evaluate(ranged, inputs, run) == evaluate(fixed, inputs));
  }
}

TEST_CASE("A slice may pass the ends at some sizes and not at others") {
  const auto ends = {-99, -3, -1, 0, 1, 3, 99};
  const int step = GENERATE(-2, -1, 1, 2);
  for (const int start : ends) {
    for (const int end : ends) {
      const std::string text = fmt::format(
          "(float[n] x) => (float[m] y) <int64[1] start = {{{}}}, int64[1] end = {{{}}}, "
          "int64[1] axis = {{0}}, int64[1] step = {{{}}}> {{ y = Slice(x, start, end, axis, step) "
          "}}",
          start, end, step);
      CAPTURE(text);
      const Graph ranged = graph_of(text, {{{"n", Interval{0, 6}}}});
      for (int64_t size = 0; size <= 6; ++size) {
        std::vector<float> ramp(size);
        std::iota(ramp.begin(), ramp.end(), 0.0F);
        // As ONNX specifies it.
        const auto clamped = [&](int64_t index, int64_t least, int64_t most) {
          return std::min(std::max(index < 0 ? index + size : index, least), most);
        };
        const int64_t last = step > 0 ? size : size - 1;
        const int64_t stop = clamped(end, step > 0 ? 0 : -1, last);
        Numbers taken;
        for (int64_t i = clamped(start, 0, last); (stop - i) * step > 0; i += step) {
          taken.push_back(static_cast<double>(i));
        }
        CHECK(numbers_in(evaluate(ranged, std::vector{Tensor::of_floats({size}, ramp)},
                                  {&size, 1})[0]) == taken);
      }
    }
  }
}

TEST_CASE("A use of a size that cannot be followed is refused with its node") {
  const auto [body, op] = GENERATE(table<std::string, std::string>({
      {"to = Concat<axis = 0>(s, s, last)  y = Reshape(x, to)", "Reshape"},
      {"turned = Transpose<perm = [1, 0, 2]>(x)  y = Add(x, turned)", "Add"},
  }));
  CHECK_THROWS_WITH(graph_of(model_with(body), ranges), contains(op) && contains("--dim"));
}

}  // namespace
}  // namespace whet::onnx_text
