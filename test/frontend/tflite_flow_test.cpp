// Variables, loops and branches in TFLite files.
#include "testing.h"
#include "tflite_reading.h"
#include "tflite_writer.h"

namespace whet {
namespace {

using namespace testing;
using enum format::Builtin;
using Type = format::ElementType;

int32_t constant(TfliteWriter& writer, const std::vector<float>& values) {
  return writer.tensor({Type::FLOAT32, {static_cast<int32_t>(values.size())}, bytes_of(values)});
}

int32_t handle(TfliteWriter& writer, const char* name) {
  return writer.result(VAR_HANDLE, {}, {Type::RESOURCE},
                       format::CreateVarHandleOptionsDirect(writer.builder, "", name));
}

int32_t read(TfliteWriter& writer, const char* name) {
  return writer.result(READ_VARIABLE, {handle(writer, name)}, {.shape = {2}});
}

/// Adds an IF with one subgraph for both branches, which takes the condition and returns it.
int32_t call(TfliteWriter& writer, int32_t subgraph, int32_t condition) {
  return writer.result(IF, {condition, condition}, {Type::BOOL},
                       format::CreateIfOptions(writer.builder, subgraph, subgraph));
}

TEST_CASE("A variable starts as CALL_ONCE leaves it, or as zeros, and lasts from call to call") {
  TfliteWriter writer;
  writer.node(ASSIGN_VARIABLE, {handle(writer, "gain"), constant(writer, {1, -1})}, {});
  writer.node(ASSIGN_VARIABLE, {handle(writer, "sum"), constant(writer, {100, 200})}, {});
  const int32_t start = writer.subgraph({}, {});

  // sum += gain * input; output = sum + last; last = input
  const int32_t input = writer.tensor({.shape = {2}});
  writer.node(CALL_ONCE, {}, {}, format::CreateCallOnceOptions(writer.builder, start));
  const int32_t term = writer.result(MUL, {read(writer, "gain"), input});
  const int32_t sum = writer.result(ADD, {read(writer, "sum"), term});
  writer.node(ASSIGN_VARIABLE, {handle(writer, "sum"), sum}, {});
  const int32_t output = writer.result(ADD, {read(writer, "sum"), read(writer, "last")});
  writer.node(ASSIGN_VARIABLE, {handle(writer, "last"), input}, {});
  const std::string file = writer.finish({input}, {output});

  CHECK(stream(file, {floats({2}, {1, 2}), floats({2}, {10, 20}), floats({2}, {0, 0})}) ==
        Tensors{floats({2}, {101, 198}), floats({2}, {112, 180}), floats({2}, {121, 198})});
  CHECK(parse(file).flow().states.size() == 2);  // The gain never changes.
}

TEST_CASE("A variable keeps its shape and its type") {
  const auto assigning = [](const TfliteTensor& next) {
    TfliteWriter writer;
    const int32_t input = writer.tensor(next);
    const int32_t output = read(writer, "v");
    writer.node(ASSIGN_VARIABLE, {handle(writer, "v"), input}, {});
    return refusal_of(writer.finish({input}, {output}));
  };
  CHECK(assigning({Type::FLOAT32, {2}}).empty());
  CHECK_THAT(assigning({Type::FLOAT32, {3}}), contains("the state 'v'") && contains("float32[3]"));
  CHECK_THAT(assigning({Type::INT32, {2}}), contains("the state 'v'") && contains("int32[2]"));
}

TEST_CASE("A branch neither assigns a variable nor reads one that changes") {
  const auto in_branch = [](bool assigns) {
    TfliteWriter writer;
    const int32_t given = writer.tensor({Type::BOOL});
    if (assigns) {
      writer.node(ASSIGN_VARIABLE, {handle(writer, "v"), constant(writer, {1, 2})}, {});
    }
    const int32_t branch =
        writer.subgraph({given}, {writer.result(CAST, {read(writer, "v")}, {Type::BOOL})});
    const int32_t condition = writer.tensor({Type::BOOL});
    writer.node(ASSIGN_VARIABLE, {handle(writer, "v"), constant(writer, {3, 4})}, {});
    return refusal_of(writer.finish({condition}, {call(writer, branch, condition)}));
  };
  CHECK_THAT(in_branch(true), contains("cannot be assigned inside a loop or a branch"));
  CHECK_THAT(in_branch(false), contains("'v' changes, and so cannot be read inside"));
}

enum class Until : uint8_t { Counted, Large, Either };

/// Doubles a number until that has been done 5 times, or it is 100 or more, or either. Returns how
/// often, and the number.
std::string doubling(Until end) {
  TfliteWriter writer;
  const auto carried = [&] {
    return std::array{writer.tensor({Type::INT32, {1}}), writer.tensor({.shape = {1}})};
  };
  const auto [rounds, size] = carried();
  const int32_t is_early = writer.result(LESS, {rounds, writer.integers({5})}, {Type::BOOL});
  const int32_t is_small = writer.result(LESS, {size, constant(writer, {100})}, {Type::BOOL});
  const std::array tests{is_early, is_small,
                         writer.result(LOGICAL_AND, {is_early, is_small}, {Type::BOOL})};
  const int32_t condition = writer.subgraph({rounds, size}, {tests[static_cast<size_t>(end)]});

  const auto [counter, number] = carried();
  const int32_t body = writer.subgraph(
      {counter, number}, {writer.result(ADD, {counter, writer.integers({1})}, {Type::INT32}),
                          writer.result(ADD, {number, number})});

  const int32_t input = writer.tensor({.shape = {1}});
  const auto [count, output] = carried();
  writer.node(WHILE, {writer.integers({0}), input}, {count, output},
              format::CreateWhileOptions(writer.builder, condition, body));
  return writer.finish({input}, {count, output});
}

TEST_CASE("A WHILE needs a counter, and may end before that does") {
  const auto check = [](Until end, float input, Word rounds, float output) {
    CAPTURE(end, input);
    CHECK(evaluate(parse(doubling(end)), Tensors{floats({1}, {input})}) ==
          Tensors{integers(DType::I32, {1}, {rounds}), floats({1}, {output})});
  };
  check(Until::Counted, 30, 5, 960);
  check(Until::Either, 1, 5, 32);
  check(Until::Either, 30, 2, 120);
  check(Until::Either, 100, 0, 100);
  CHECK_THAT(refusal_of(doubling(Until::Large)),
             contains("node 0 (WHILE") && contains("the loop has no bound"));
}

TEST_CASE("A WHILE over a run-time size may slice at its counter") {
  TfliteWriter writer;
  const auto carried = [&] {
    return std::array{writer.tensor({Type::INT32, {1}}), writer.tensor({.shape = {1}}),
                      writer.tensor({.shape = {1}, .open_shape = {-1}})};
  };
  const auto tested = carried();
  const int32_t length = writer.result(SHAPE, {tested[2]}, {Type::INT32});
  const int32_t condition = writer.subgraph(
      {tested.begin(), tested.end()}, {writer.result(LESS, {tested[0], length}, {Type::BOOL})});

  const auto [counter, sum, terms] = carried();
  const int32_t term = writer.result(SLICE, {terms, counter, writer.integers({1})});
  const int32_t body = writer.subgraph(
      {counter, sum, terms}, {writer.result(ADD, {counter, writer.integers({1})}, {Type::INT32}),
                              writer.result(ADD, {sum, term}), terms});

  const int32_t input = writer.tensor({.shape = {1}, .open_shape = {-1}});
  const auto [count, output, same] = carried();
  writer.node(WHILE, {writer.integers({0}), constant(writer, {0}), input}, {count, output, same},
              format::CreateWhileOptions(writer.builder, condition, body));
  const Graph graph =
      parse(writer.finish({input}, {output}), {.shapes = {{fmt::format("t{}", input), {{1, 9}}}}});
  CHECK(evaluate(graph, Tensors{floats({3}, {1, 10, 100})}, Shape{3})[0] == floats({1}, {111}));
}

TEST_CASE("An IF gives the result of the branch that is taken, in that one's shape") {
  TfliteWriter writer;
  const int32_t once = writer.tensor({});
  const int32_t negating = writer.subgraph({once}, {writer.result(NEG, {once})});
  const int32_t twice = writer.tensor({});
  const int32_t repeating =
      writer.subgraph({twice}, {writer.result(CONCATENATION, {twice, twice})});
  const std::vector inputs{writer.tensor({Type::BOOL, {1}}), writer.tensor({.shape = {2}})};
  const int32_t output =
      writer.result(IF, inputs, {}, format::CreateIfOptions(writer.builder, negating, repeating));
  const Graph graph = parse(writer.finish(inputs, {output}));
  const auto given = [&](Word truth) {
    return evaluate(graph, Tensors{integers(DType::Bool, {1}, {truth}), floats({2}, {1, 2})})[0];
  };
  CHECK(given(1) == floats({2}, {-1, -2}));
  CHECK(given(0) == floats({4}, {1, 2, 1, 2}));
}

TEST_CASE("Subgraphs nest 32 deep, and none calls itself") {
  // Subgraph N calls N - 1, but the first calls `innermost`, if that is given.
  const auto nesting = [](int32_t depth, std::optional<int32_t> innermost = {}) {
    TfliteWriter writer;
    std::optional<int32_t> callee = innermost;
    for (int32_t level = 0; level < depth; ++level) {
      const int32_t given = writer.tensor({Type::BOOL});
      callee = writer.subgraph({given}, {callee ? call(writer, *callee, given) : given});
    }
    const int32_t truth = writer.tensor({Type::BOOL, {}, "\1"});
    return refusal_of(writer.finish({}, {call(writer, *callee, truth)}));
  };
  CHECK(nesting(32).empty());
  CHECK_THAT(nesting(33), contains("subgraphs inside each other are more than the limit of 32"));
  CHECK_THAT(nesting(1, 1), contains("subgraph 1 calls itself"));
  CHECK_THAT(nesting(3, 2), contains("subgraph 2 calls itself"));
  CHECK_THAT(nesting(1, 7), contains("no subgraph 7"));
}

}  // namespace
}  // namespace whet
