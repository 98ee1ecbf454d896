// ONNX's subgraphs and functions, and state. ONNX's node tests cover the single operators.
#include "onnx_flow_models.h"
#include "onnx_text.h"

namespace whet::onnx_text {
namespace {

TEST_CASE("ONNX: loops, branches and found sizes give their values, at fixed sizes and in ranges") {
  const FlowModel& model = GENERATE_REF(from_range(flow_models()));
  INFO(model.topic);
  const int64_t size = std::ssize(model.input);
  CHECK(gives(graph_of(model.graph, {.dimensions = {{"t", size}}}), model.input, model.output));

  const Graph ranged = graph_of(model.graph, {.dimensions = {{"t", Interval{1, 9}}}});
  const std::vector<float> input(model.input.begin(), model.input.end());
  CHECK(numbers_in(evaluate(ranged, std::vector{Tensor::of_floats({size}, input)},
                            {&size, 1})[0]) == model.output);
}

TEST_CASE("ONNX: a loop needs a bound, and must keep the shape of what it carries") {
  const auto looping = [](const std::string& count, const std::string& step) {
    return graph_of(R"((float[1] x) => (float[1] y) <bool yes = {1}, int64 two = {2}> {
      y = Loop()" + count +
                    R"(, yes, x) <body = b (int64 i, bool go, float[1] a) => (bool on, float[n] b) {
        on = Less(a, x)
        b = )" + step +
                    "}>}");
  };
  CHECK(gives(looping("two", "Neg(a)"), {3}, {-3}));
  CHECK_THROWS_WITH(looping("none", "Neg(a)"), contains("the loop has no bound"));
  CHECK_THROWS_WITH(looping("two", "Concat<axis = 0>(a, a)"), contains("one type, shape"));
}

/// Branches in branches, of which the innermost negates.
std::string nested_branches(int depth) {
  std::string nodes = "y0 = Neg(x)";
  for (int i = 0; i < depth; ++i) {
    nodes = fmt::format(
        "y{0} = If(yes) <then_branch = a () => (float[1] y{1}) {{ {2} }}, "
        "else_branch = b () => (float[1] z{1}) {{ z{1} = Abs(x) }}>",
        i + 1, i, nodes);
  }
  return fmt::format("(float[1] x) => (float[1] y{}) <bool yes = {{1}}> {{ {} }}", depth, nodes);
}

TEST_CASE("ONNX: subgraphs nest up to a limit") {
  CHECK(gives(graph_of(nested_branches(20)), {2}, {-2}));
  CHECK_THROWS_WITH(graph_of(nested_branches(33)), contains("32"));
}

/// The model is "y = local.F<slope = 2.0>(x)", or without the attribute.
Graph calling(const std::string& attribute, const std::string& functions) {
  const std::string text = R"(<ir_version: 8, opset_import: ["" : 17, "local" : 1]>
      model (float[1] x) => (float[1] y) { y = local.F)" +
                           attribute + "(x) }" + functions;
  onnx::ModelProto model;
  REQUIRE(onnx::OnnxParser::Parse(model, text.c_str()).IsOK());
  return graph_of(model);
}

TEST_CASE("ONNX: local functions take attributes and call others, but not themselves") {
  const std::string head = R"(<domain: "local", opset_import: ["" : 17, "local" : 1]>)";
  const std::string outer =
      head + "F<slope>(p) => (q) { r = LeakyRelu<alpha: float = @slope>(p) q = local.G(r) }";
  const std::string doubling = outer + head + "G(p) => (q) { q = Add(p, p) }";
  CHECK(gives(calling("<slope = 3.0>", doubling), {-1}, {-6}));
  CHECK(gives(calling("", doubling), {-1}, {-0.02}));
  CHECK_THROWS_WITH(calling("", outer + head + "G(p) => (q) { q = local.F(p) }"),
                    contains("calls itself"));
}

TEST_CASE("ONNX: float64 data is refused with the remedy") {
  CHECK_THROWS_WITH(graph_of(R"((float[1] x) => (float[1] y) {
    wide = Cast<to = 11>(x)
    root = Sqrt(wide)
    y = Cast<to = 1>(root)
  })"),
                    contains("export the model in float32"));
}

const char* const delays = R"((float[1] x, float[1] in_a, float[1] in_b)
    => (float[1] y, float[1] out_a, float[1] out_b, float[2] pair, int32[1] whole) {
  y = Identity(in_b)
  out_b = Identity(in_a)
  out_a = Add(x, in_a)
  pair = Concat<axis = 0>(x, x)
  whole = Cast<to = 6>(x)
})";

Graph with_state(const std::string& pattern) {
  return graph_of(delays, {.states = {parse_state_pattern(pattern)}});
}

TEST_CASE("A pattern turns pairs of ports into state, which starts as zeros") {
  const Graph graph = with_state("in_*=out_*");
  CHECK(graph.inputs().size() == 1);
  CHECK(graph.outputs().size() == 3);
  CallResult last;
  Numbers delayed;
  for (const float number : {1.0F, 10.0F, 100.0F, 0.0F, 0.0F}) {
    last = evaluate_call(graph, std::vector{Tensor::of_floats({1}, {&number, 1})}, {}, last.state);
    delayed.push_back(last.outputs[0].number(0));
  }
  CHECK(delayed == Numbers{0, 0, 1, 11, 111});
}

TEST_CASE("A state whose ends do not match is refused") {
  const auto [pattern, cause] = GENERATE(table<std::string, std::string>({
      {"in_a=pair", "one type, shape"},
      {"in_a=whole", "one type, shape"},
      {"past_*=out_*", "pairs nothing"},
      {"in_*=next_*", "has no output 'next_a'"},
      {"in_*=out_a", "one '*' on each side"},
      {"in_a", "write it as"},
  }));
  CHECK_THROWS_WITH(with_state(pattern), contains(cause));
}

}  // namespace
}  // namespace whet::onnx_text
