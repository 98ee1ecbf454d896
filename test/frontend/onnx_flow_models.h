// Models with loops, branches and sizes that depend on data, in ONNX's text form. Each takes one
// vector of floats, whose size `t` may be fixed or a range.
#pragma once

#include <string>
#include <vector>

namespace whet::onnx_text {

struct FlowModel {
  std::string topic;
  std::string graph;
  std::vector<double> input;
  std::vector<double> output;  ///< The first.
};

inline const std::vector<FlowModel>& flow_models() {
  static const std::vector<FlowModel> all{
      {"a loop whose count is a size",
       R"((float[t] x) => (float[t] y) <float zero = {0}> {
  count = Size(x)
  last, y = Loop(count, none, zero) <body = b (int64 i, bool go, float a) => (bool on, float sum, float row) {
    on = Identity(go)
    term = Gather(x, i)
    sum = Add(a, term)
    row = Neg(sum)
  }>
})",
       {1, 2, 3, 4},
       {-1, -3, -6, -10}},

      {"a loop that a counter ends",
       R"((float[t] x) => (float[t] y)
    <int64 one = {1}, int64 step = {3}, int64 end = {11}, bool yes = {1}> {
  last, y = Loop(none, yes, one, x) <body = b (int64 i, bool go, int64 k, float[t] a) => (bool on, int64 next, float[t] sum) {
    next = Add(k, step)
    on = Less(next, end)
    term = Cast<to = 1>(k)
    sum = Add(a, term)
  }>
})",
       {0, 100},
       {22, 122}},

      {"a loop that data ends early",
       R"((float[t] x) => (float[n] y)
    <int64 most = {6}, float enough = {20}, bool yes = {1}> {
  start = ReduceMax<keepdims = 0>(x)
  last, y = Loop(most, yes, start) <body = b (int64 i, bool go, float a) => (bool on, float twice, float row) {
    twice = Add(a, a)
    on = Less(twice, enough)
    row = Neg(a)
  }>
})",
       {1, 3},
       {-3, -6, -12}},

      {"carried values that change places",
       R"((float[t] x) => (float[t] y, float[t] z) <int64 count = {5}> {
  other = Neg(x)
  y, z = Loop(count, none, x, other) <body = b (int64 i, bool go, float[t] p, float[t] q) => (bool on, float[t] r, float[t] s) {
    on = Identity(go)
    r = Identity(q)
    s = Identity(p)
  }>
})",
       {1, 2},
       {-1, -2}},

      {"a carried value that is read out of order",
       R"((float[t] x) => (float[t] y)
    <int64 count = {3}, int64[1] last = {-1}, int64[1] first = {-99}, int64[1] axis = {0}> {
  y = Loop(count, none, x) <body = b (int64 i, bool go, float[t] a) => (bool on, float[t] sum) {
    on = Identity(go)
    turned = Slice(a, last, first, axis, last)
    sum = Add(turned, x)
  }>
})",
       {1, 10, 100},
       {202, 40, 202}},

      {"a loop in a loop",
       R"((float[t] x) => (float[t] y) <int64 count = {4}> {
  y = Loop(count, none, x) <body = outer (int64 i, bool go, float[t] a) => (bool on, float[t] b) {
    on = Identity(go)
    b = Loop(i, none, a) <body = inner (int64 j, bool go2, float[t] c) => (bool on2, float[t] d) {
      on2 = Identity(go2)
      d = Add(c, x)
    }>
  }>
})",
       {1, 2},
       {7, 14}},

      {"a backward scan",
       R"((float[t] x) => (float[t] y) <float zero = {0}> {
  last, y = Scan(zero, x) <num_scan_inputs = 1, scan_input_directions = [1], scan_output_directions = [1],
      body = b (float a, float term) => (float sum, float row) {
    sum = Add(a, term)
    row = Identity(sum)
  }>
})",
       {1, 2, 3},
       {6, 5, 3}},

      {"a branch on a size",
       R"((float[t] x) => (float[t] y) <int64 few = {4}> {
  size = Size(x)
  is_short = Less(size, few)
  y = If(is_short) <then_branch = one () => (float[t] a) { a = Neg(x) },
                    else_branch = other () => (float[t] b) { b = Add(x, x) }>
})",
       {1, 2},
       {-1, -2}},

      {"branches of two shapes, on data",
       R"((float[t] x) => (float[n] y) <float zero = {0}> {
  sum = ReduceSum<keepdims = 0>(x)
  is_negative = Less(sum, zero)
  y = If(is_negative) <then_branch = one () => (float[t] a) { a = Neg(x) },
                       else_branch = other () => (float[m] b) { b = Concat<axis = 0>(x, x) }>
})",
       {1, 2},
       {1, 2, 1, 2}},

      {"the best of what is found",
       R"((float[t] x) => (float[n] y, int64[n] places)
    <float zero = {0}, int64[1] three = {3}, int64[1] axis = {0}> {
  is_positive = Greater(x, zero)
  where = NonZero(is_positive)
  list = Squeeze(where, axis)
  found = Gather(x, list)
  size = Shape(found)
  count = Min(size, three)
  y, places = TopK(found, count)
})",
       {-1, 2, 0, 5},
       {5, 2}},

      {"a count that may be negative",
       R"((float[t] x) => (float[t] y) <int64 three = {3}> {
  size = Size(x)
  count = Sub(size, three)
  y = Loop(count, none, x) <body = b (int64 i, bool go, float[t] a) => (bool on, float[t] twice) {
    on = Identity(go)
    twice = Add(a, a)
  }>
})",
       {1, 2},
       {1, 2}},

      {"a window that moves with the round",
       R"((float[t] x) => (float[t] y)
    <int64[1] zero = {0}, int64[1] two = {2}> {
  count = Size(x)
  y = Loop(count, none) <body = b (int64 i, bool go) => (bool on, float sum) {
    on = Identity(go)
    end = Unsqueeze(i, zero)
    before = Sub(end, two)
    start = Max(before, zero)
    window = Slice(x, start, end)
    sum = ReduceSum<keepdims = 0>(window)
  }>
})",
       {1, 2, 4, 8},
       {0, 1, 3, 6}},

      {"a sum of one term or none",
       R"((float[t] x) => (float y)
    <int64[1] zero = {0}, int64[1] one = {1}, float low = {-0.5}> {
  first = Slice(x, zero, one)
  is_low = Less(first, low)
  kept = Compress(first, is_low)
  y = ReduceProd<keepdims = 0>(kept)
})",
       {5, 6},
       {1}},

      {"the place of the largest that is found, if any is",
       R"((float[t] x) => (int64 y)
    <float zero = {0}, int64 nothing = {0}> {
  is_negative = Less(x, zero)
  kept = Compress(x, is_negative)
  count = Size(kept)
  has_any = Greater(count, nothing)
  y = If(has_any) <then_branch = one () => (int64 a) { a = ArgMax<keepdims = 0>(kept) },
                   else_branch = other () => (int64 b) { b = Identity(nothing) }>
})",
       {-3, 4, -1, -2},
       {1}},

      {"float16 from a routine",
       R"((float[t] x) => (float16[t] y) <int64[1, 1] place = {-1}, int64[1] first = {0}> {
  half = Cast<to = 10>(x)
  update = Gather(half, first)
  y = ScatterND<reduction = "add">(half, place, update)
})",
       {1, 2},
       {1, 3}},

      {"float64 in arithmetic on a shape",
       R"((float[t] x) => (float[t] y) {
  shape = Shape(x)
  size = Cast<to = 11>(shape)
  root = Sqrt(size)
  scale = Cast<to = 1>(root)
  y = Div(x, scale)
})",
       {2, 4, 6, 8},
       {1, 2, 3, 4}},
  };
  return all;
}

}  // namespace whet::onnx_text
