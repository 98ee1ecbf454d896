#include "plans.h"
#include "random_graph.h"
#include "testing.h"

namespace whet::testing {
namespace {

constexpr int64_t matrix_bytes = int64_t{64} * 64 * sizeof(float);

TEST_CASE("A matrix that is used three times is stored once") {
  const Plan tied = plan_of(three_layers(1, 1, 1));
  const Plan apart = plan_of(three_layers(1, 2, 3));
  REQUIRE(tied.steps[0].tables.size() == 1);
  const int64_t packed_bytes = tied.constants[tied.steps[0].tables[0]].bytes.size();
  CHECK(packed_bytes >= matrix_bytes);  // The last tile may be padded.
  CHECK(apart.weights().size() - tied.weights().size() == 2 * packed_bytes);
  CHECK(tied.steps[2].tables == tied.steps[0].tables);
  CHECK(tied.steps[2].constants != tied.steps[0].constants);  // Their biases differ.
  CHECK(tied.functions.size() == 1);
  CHECK(apart.functions.size() == 1);
}

TEST_CASE("Each constant lies at its offset among the weights") {
  const Plan plan = plan_of(three_layers(1, 2, 1));
  const std::string weights = plan.weights().joined();
  REQUIRE(plan.constants.size() == 4);
  for (const auto& [bytes, hash, offset] : plan.constants) {
    CHECK(offset % buffer_alignment == 0);
    CHECK(Hash::of(weights.substr(offset, bytes.size())) == hash);
  }
}

TEST_CASE("A plan gives back each kernel as it was lowered, and outlives its model") {
  const Plan plan = plan_of(three_layers(1, 2, 1));
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const auto& [task, interface] = plan.outline.assignments[step];
    const Kernel fresh = lower(replay(plan.steps[step].trace, task.workload), task.constants,
                               plain_target(), interface);
    const Kernel kept = plan.kernel_of(step);
    CHECK(kept.function == fresh.function);
    CHECK(kept.constants.joined() == fresh.constants.joined());
    CHECK(std::ranges::equal(kept.tables, fresh.tables, {}, &Rope::joined, &Rope::joined));
    CHECK(kept.workspace_bytes == fresh.workspace_bytes);
  }
}

TEST_CASE("A concatenation's buffer lives from its first part to its last reader") {
  const Plan plan = plan_of(two_branches(softmax_of_both));
  const size_t whole = plan.steps[2].inputs.at(0).buffer;
  CHECK(plan.steps[0].output.buffer == whole);
  CHECK(plan.steps[1].output.buffer == whole);
  CHECK(plan.steps[1].output.offset == 13 * sizeof(float));
  const auto& [bytes, first, last] = plan.buffers[whole].lifetime;
  CHECK(bytes == sizeof(float) * 63 * 29);
  CHECK(first == 0);
  CHECK(last == 2);
  CHECK(plan.buffers[plan.steps[2].output.buffer].kind == Plan::Buffer::Kind::Output);
}

TEST_CASE("A buffer lasts to the end unless a later one takes its place") {
  std::string layers;
  for (int i = 0; i < 4; ++i) {
    layers += fmt::format(
        R"({}{{"op": "dense", "name": "{}", "inputs": ["x{}", {{"shape": [16, 16], "seed": 1}}]}})",
        i == 0 ? "" : ",", i == 3 ? "y" : fmt::format("x{}", i + 1), i);
  }
  const Plan plan =
      plan_of(Model(graph_of(description(R"({"name": "x0", "shape": [4, 16]})", layers))));
  const auto output_of = [&](size_t step) { return plan.buffers[plan.steps[step].output.buffer]; };
  CHECK(plan.workspace_bytes == 2 * output_of(0).lifetime.bytes);
  CHECK_FALSE(plan.lasts_to_the_end(output_of(0)));
  CHECK(plan.lasts_to_the_end(output_of(1)));
  CHECK(plan.lasts_to_the_end(output_of(2)));
}

TEST_CASE("Every step of a random graph finds its buffers alive, and large enough") {
  Random random(GENERATE(range(0, 20)));
  const std::string text = random_graph(random);
  CAPTURE(text);
  const Plan plan = plan_of(Model(graph_of(text)));
  for (size_t number = 0; number < plan.steps.size(); ++number) {
    const Plan::Step& step = plan.steps[number];
    std::vector<Plan::Location> used = step.inputs;
    used.insert(used.end(), {step.output, {step.scratch}});
    for (const Plan::Location& location : used) {
      const Lifetime& lifetime = plan.buffers[location.buffer].lifetime;
      CHECK((lifetime.first <= number && number <= lifetime.last));
    }
    CHECK(step.output.offset.most() + plan.outline.assignments[number].output_extent().bytes() <=
          plan.buffers[step.output.buffer].lifetime.bytes);
  }
}

}  // namespace
}  // namespace whet::testing
