// What lowering makes of fixed traces. That the code is right is for test/codegen to show.
#include <algorithm>
#include <functional>
#include <limits>

#include <fmt/format.h>

#include "listing.h"
#include "models.h"
#include "testing.h"
#include "whet/schedule/trace.h"

namespace whet::testing {
namespace {

/// A dense layer in tiles of 2 rows by 8 lanes. Its loops are i1, i0, r0, row and lane.
const std::string tiled = R"(
    compute_inline epilogue
    split anchor i0 2 -> i0 row
    split anchor i1 8 -> i1 lane
    reorder anchor i1 i0 r0 row lane
    unroll anchor row
    vectorize anchor lane
)";

const std::string vectorized = R"(
    split anchor i0 8 -> i0 lane
    vectorize anchor lane
)";

Tensor& weights_of(Task& task) {
  return *std::ranges::max_element(task.constants, {}, &Tensor::size);
}

/// Gives element N the value `value(N)`.
void fill(Tensor& tensor, const std::function<float(int)>& value) {
  std::vector<float> values;
  for (int i = 0; i < tensor.size(); ++i) {
    values.push_back(value(i));
  }
  tensor = Tensor::of_floats(tensor.shape(), values);
}

TEST_CASE("A tile whose lanes lie far apart in the result is transposed, and stored in rows") {
  const Lowered code = lowered(task_of(unary("transpose", {8, 8})), R"(
      reorder anchor i1 i0
      unroll anchor i1
      vectorize anchor i0)");
  CAPTURE(code);
  CHECK(code.count("f32x8 = load") == 8);
  CHECK(code.count("shuffle") == 24);
  CHECK(code.count("store") == 8);
}

TEST_CASE("Padding by reflection needs no gather once its borders are peeled") {
  const Task task =
      task_of(unary("pad", {100}, R"("before": [3], "after": [5], "mode": "reflect")"));
  const std::string by_vector = R"(i32x8 = load)";
  CHECK(lowered(task, vectorized).count(by_vector) > 0);
  const Lowered code = lowered(task, vectorized + "partition anchor i0");
  CAPTURE(code);
  CHECK(code.count(by_vector) == 0);
  CHECK(code.block("for ").count("load") == 1);
}

TEST_CASE("A tail is peeled, so that the loop needs no mask") {
  const Lowered code = lowered(task_of(unary("abs", {43})), vectorized);
  CAPTURE(code);
  const Listing loop = code.block(R"(in 0\.\.5 )");
  CHECK(loop.count("f32x8 = load in0") == 1);
  CHECK(loop.count("mask|count") == 0);
  CHECK(code.count(R"(store .* to \(output \+ 160\).* count 3)") == 1);
  CHECK(code.count("mask") == 0);
}

TEST_CASE("A padded loop has one body, with masks") {
  const Lowered code = lowered(task_of(unary("abs", {43})), vectorized + "pad anchor i0");
  CAPTURE(code);
  CHECK(code.count("store") == 1);
  CHECK(code.block(R"(in 0\.\.6 )").count("(load|store) .* mask") == 2);
}

TEST_CASE("Partitioning peels the borders, and leaves no test of padding") {
  const Task task = task_of(unary("max_pool", {1, 1, 12, 1}, R"("window": 3, "padding": "same")"));
  const Lowered whole = lowered(task, "unroll anchor r0 r1");
  const Lowered peeled = lowered(task, "unroll anchor r0 r1\npartition anchor i0");
  CAPTURE(whole, peeled);
  CHECK(whole.block(R"(in 0\.\.12 )").count("select") > 0);
  CHECK(peeled.block(R"(in 0\.\.10 )").count("load") == 3);
  CHECK(peeled.count("select|less") == 0);
  CHECK(peeled.count("store") == 3);
}

TEST_CASE("The reduction's loop carries the register tile") {
  const Lowered code = lowered(task_of(dense(6, 32, 5)), tiled);
  CAPTURE(code);
  const Listing reduction = code.block(R"(in 0\.\.5 )");
  CHECK(reduction.count("f32x8 = carried") == 2);
  CHECK(reduction.count("f32x8 = mul_add") == 2);
  CHECK(reduction.count("f32x8 = load") == 1);  // The rows share their weights.
  CHECK(reduction.count("store") == 0);
  CHECK(code.kernel.workspace_bytes == 0);
}

TEST_CASE("Accumulators that outlive their tile wait in the workspace") {
  const Lowered code = lowered(task_of(dense(6, 32, 35)), tiled + R"(
      split anchor r0 5 -> outer r0
      reorder anchor outer i0)");
  CAPTURE(code);
  const Listing outer = code.block(R"(in 0\.\.7 )");
  CHECK(outer.count("load .?workspace") == 2);
  CHECK(outer.count("store .*workspace") == 2);
  CHECK(outer.count("output") == 0);
}

TEST_CASE("A sum starts from its bias") {
  const Lowered code = lowered(task_of(dense(6, 32, 5)), tiled);
  CAPTURE(code);
  CHECK(code.count("carried from %") == 2);
  CHECK(code.count("f32x8 = add") == 0);
}

TEST_CASE("Constants that hold one value are not stored") {
  Task task = task_of(dense(6, 32, 5));
  for (Tensor& constant : task.constants) {
    fill(constant, [](int) { return 0.75F; });
  }
  const Lowered code = lowered(task, tiled);
  CAPTURE(code);
  CHECK(code.kernel.constants.empty());
  CHECK(code.count(R"(mul_add %\d+, 0\.75, )") == 2);
}

TEST_CASE("Weights are stored in the order in which they are read") {
  constexpr int depth = 5;
  Task task = task_of(dense(6, 32, depth));
  fill(weights_of(task), [](int i) { return static_cast<float>(i); });
  std::vector<float> packed;
  for (int panel = 0; panel < 4; ++panel) {
    for (int term = 0; term < depth; ++term) {
      for (int lane = 0; lane < 8; ++lane) {
        packed.push_back(static_cast<float>((((panel * 8) + lane) * depth) + term));
      }
    }
  }
  const std::string stored = lowered(task, tiled).kernel.constants.joined();
  CHECK(stored.ends_with(Tensor::of_floats({std::ssize(packed)}, packed).bytes()));
}

TEST_CASE("The tiles of a panel share the fetching of the next panel") {
  const Task task = task_of(dense(6, 32, 5));
  const Lowered code = lowered(task, tiled + "prefetch anchor i1");
  CAPTURE(code);
  // The biases take 128 bytes, and the first panel 160.
  CHECK(code.block(R"(in 0\.\.5 )").count(R"(prefetch \(constants \+ 288\))") == 1);
  CHECK(lowered(task, tiled).count("prefetch") == 0);
}

TEST_CASE("Zeros are skipped only where that is right, and gains") {
  Task task = task_of(dense(2, 32, 16));
  const std::string skipping = R"(
      split anchor i1 8 -> i1 lane
      reorder anchor r0 lane
      vectorize anchor lane
      skip_zeros anchor r0)";
  const std::string filtered = R"(in 0\.\.16 where %)";
  CHECK(lowered(task, skipping).count(filtered) == 1);
  CHECK(lowered(task, skipping, "cuda -arch=sm_80").count(filtered) == 0);
  fill(weights_of(task), [](int i) { return i == 7 ? std::numeric_limits<float>::infinity() : 1; });
  CHECK(lowered(task, skipping).count(filtered) == 0);
}

TEST_CASE("A long sum of floats is taken in blocks") {
  const Lowered code = lowered(task_of(dense(2, 8, 3 * 4096)), tiled);
  CAPTURE(code);
  const Listing blocks = code.block(R"(in 0\.\.3 )");
  CHECK(blocks.block(R"(in 0\.\.4096 )").count("carried from 0") == 2);
  CHECK(blocks.count("f32x8 = add") == 2);
  CHECK(lowered(task_of(dense(2, 8, 3 * 4096, true)), tiled).count(R"(in 0\.\.12288 )") == 1);
}

TEST_CASE("Requantization is in floats where rounding toward zero pays") {
  const auto is_in_floats = [](int64_t rows, std::string_view target) {
    const Lowered code = lowered(task_of(dense(rows, 16, 8, true)), tiled, target);
    const bool in_floats = code.count("mul_add_toward_zero") > 0;
    CHECK((code.count("mul_high") > 0) != in_floats);
    return in_floats;
  };
  CHECK(is_in_floats(2, "llvm -mcpu=znver4"));
  CHECK(is_in_floats(2, "cuda -arch=sm_80"));
  CHECK(is_in_floats(16, avx2));
  CHECK_FALSE(is_in_floats(2, avx2));  // Too few results for a switch of the rounding mode.
  CHECK_FALSE(is_in_floats(16, "raspberry-pi-5"));
}

TEST_CASE("Rounding is by instruction where there is one") {
  const Task task = task_of(unary("floor", {8}));
  CHECK(lowered(task, "", avx2).count("= floor") == 1);
  CHECK(lowered(task, "", "llvm -mcpu=x86-64").count("= floor") == 0);
}

TEST_CASE("An output with a layout is stored around its gaps") {
  const Task task = task_of(unary("abs", {16}));
  const Schedule schedule(task.workload);
  const Interface interface{.layouts = {{schedule.nests.back().store.tensor, {{2, 8}, {100, 1}}}}};
  const Lowered code = lowered(task, vectorized + "unroll anchor i0", avx2, interface);
  CAPTURE(code);
  CHECK(code.count(R"(load \(in0 \+ 32\))") == 1);
  CHECK(code.count(R"(store .* to output\[)") == 1);
  CHECK(code.count(R"(store .* to \(output \+ 400\))") == 1);
}

TEST_CASE("Large tables are arguments of their own if the interface shares them") {
  const Task task = task_of(dense(6, 32, 16));
  const Lowered alone = lowered(task, tiled);
  const Lowered shared = lowered(task, tiled, avx2, {.shares_tables = true});
  CAPTURE(alone, shared);
  CHECK(alone.count("table") == 0);
  CHECK(shared.count("load table0") == 1);
  CHECK(shared.count("load constants") == 1);  // The biases are too few.
  REQUIRE(shared.kernel.tables.size() == 1);
  CHECK(shared.kernel.constants.joined() + shared.kernel.tables[0].joined() ==
        alone.kernel.constants.joined());
}

TEST_CASE("A parallel loop gets no more threads than it has iterations") {
  const Task task = task_of(dense(6, 32, 5));
  const std::string trace = tiled + "parallel anchor i1";
  const auto on = [&](int cores) {
    return lowered(task, trace, fmt::format("{} -num-cores={}", avx2, cores));
  };
  CHECK(on(1).count("parallel") == 0);
  CHECK(on(3).block("parallel on 3 threads").count("store") == 2);
  CHECK(on(9).block("parallel on 4 threads").count("store") == 2);
}

TEST_CASE("Bound loops become a launch, whose threads test their points") {
  const Lowered code = lowered(task_of(unary("abs", {100})), R"(
      split anchor i0 32 -> block thread
      bind anchor blocks block
      bind anchor threads thread)",
                               "cuda -arch=sm_80");
  CAPTURE(code);
  CHECK(code.block("launch 4 blocks of 32 threads").block("if %").count("store") == 1);
  CHECK(code.count("for %") == 0);
}

TEST_CASE("A pipelined cache is filled ahead, and in the background where a GPU can") {
  const Task task = task_of(product("float32", "float32", 8, 4, 80, true));
  const std::string trace = R"(
      split anchor i0 8 -> i0 row
      split anchor r0 16 -> r0 part
      reorder anchor i0 i1 row
      bind anchor blocks i0 i1
      bind anchor threads row
      cache_read anchor in0 shared r0 row / part
      split anchor.in0 i1 4 -> i1 lane
      bind anchor.in0 threads i0
      vectorize anchor.in0 lane
      pipeline anchor r0 3)";
  const Lowered code = lowered(task, trace, "cuda -arch=sm_80");
  CAPTURE(code);
  const Listing loop = code.block(R"(in 0\.\.5 )");
  CHECK(code.count("copy f32 .*in0.* to .*shared") == 3);  // Twice before the loop.
  CHECK(loop.count("copy") == 1);
  CHECK(loop.count("barrier") == 1);
  CHECK(loop.count("barrier pending 1") == 1);

  const Lowered older = lowered(task, trace, "cuda -arch=sm_70");
  CHECK(older.count("copy") == 0);
  CHECK(older.count("store .* to .*shared") == 3);
}

TEST_CASE("What a target cannot hold or do is refused") {
  const Task task = task_of(dense(6, 32, 5));
  const Schedule schedule = replay(parse_trace(tiled), task.workload);
  CHECK_THROWS_WITH(lower(schedule, task.constants, parse_target(avx2), {}, 10),
                    contains("over 10 instructions"));
  CHECK_THROWS_WITH(lowered(task_of(product("int8", "int8", 2, 4, 8, true)), R"(
                        split anchor r0 4 -> r0 group
                        reorder anchor r0 i1 group
                        vectorize anchor i1
                        tensorize anchor group sdot)"),
                    contains("needs dotprod"));
  CHECK_THROWS_WITH(lowered(task_of(dense(64, 32, 5)), R"(
                        reorder anchor r0 i0 i1
                        unroll anchor i0 i1)",
                            "cuda -arch=sm_80"),
                    contains("need 2048 registers"));
}

}  // namespace
}  // namespace whet::testing
