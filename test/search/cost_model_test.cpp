#include "../../lib/search/cost_model.h"

#include "models.h"
#include "testing.h"
#include "whet/lower/lower.h"
#include "whet/search/space.h"

namespace whet::testing {
namespace {

std::optional<Census> census_for(const Decisions& decisions, int threads = 1) {
  const Target target = parse_target("llvm -mtriple=x86_64-linux-gnu -mcpu=haswell", threads);
  const Task task = task_of(dense(24, 64, 128));
  const Kernel kernel =
      lower(propose(task.workload, target, decisions).schedule, task.constants, target);
  return census_of(kernel.function, resources_of(target));
}

TEST_CASE("A census counts what a kernel does in a run") {
  const Census large = census_for({{"rows", 6}, {"vectors", 2}}).value();
  const Census small =
      census_for({{"rows", 1}, {"vectors", 1}, {"unroll", 1}, {"unrolled", 0}}).value();
  constexpr double products = 24 * 64 * 128 / 8.0;
  CHECK(large[Work::Products] == products);
  CHECK(small[Work::Products] == products);
  CHECK(large[Work::Stores] == 24 * 64 / 8.0);
  CHECK(large[Work::Loads] < products);
  CHECK(small[Work::Loads] >= 2 * products);
  CHECK(large[Work::Stalls] == 0);
  CHECK(small[Work::Stalls] > products);
  CHECK(CostModel().cost_of(small) > 2 * CostModel().cost_of(large));
  CHECK_FALSE(census_for({{"parallel", 1}}, 2).has_value());
}

TEST_CASE("The cost model learns what a machine is slow at") {
  const auto census = [](double loads, double shuffles) {
    Census made;
    made[Work::Products] = 1000;
    made[Work::Loads] = loads;
    made[Work::Shuffles] = shuffles;
    return made;
  };
  const auto time_of = [](const Census& each) {
    return each[Work::Products] + (3 * each[Work::Loads]);
  };
  const Census loading = census(900, 0);
  const Census shuffling = census(300, 600);
  CostModel model;
  CHECK(model.cost_of(loading) < model.cost_of(shuffling));
  Random random(0);
  for (int trial = 0; trial < 100; ++trial) {
    const Census tried = census(1000 * random.fraction(), 1000 * random.fraction());
    model.learn(tried, loading, time_of(tried) / time_of(loading));
    model.fit();
  }
  CHECK(model.cost_of(shuffling) / model.cost_of(loading) ==
        Approx(time_of(shuffling) / time_of(loading)).epsilon(0.15));
}

}  // namespace
}  // namespace whet::testing
