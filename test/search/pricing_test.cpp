#include "../../lib/search/pricing.h"

#include "models.h"
#include "testing.h"

namespace whet::testing {
namespace {

const Decisions rolled{{"rows", 1}, {"vectors", 1}, {"unroll", 1}, {"unrolled", 0}};
const Decisions tiled{{"unroll", 1}, {"unrolled", 0}};
const Decisions unrolled{{"unroll", 32}};

/// A dense layer's yardstick, and a way to compile its other schedules.
struct Shop {
  explicit Shop(const std::string& target_name) : target(parse_target(target_name)) {}

  Proposal proposal(const Decisions& wanted) const { return propose(assignment, target, wanted); }

  Program program(const Decisions& wanted) {
    return workshop.make_from_log(proposal(wanted).trace, {}).value();
  }

  Target target;
  Assignment assignment = alone(task_of(dense(24, 64, 128)));
  Compiler compiler{target};
  Workshop workshop{assignment, compiler};
  Program yardstick = workshop.make_default(proposal(tiled), {});
};

TEST_CASE("On a microcontroller, a small gain does not pay for much code") {
  Shop shop("cortex-m4");
  const Program large = shop.program(unrolled);
  CHECK(with_price_of_memory(0.99, large, shop.yardstick) > 1);
  CHECK(with_price_of_memory(0.3, large, shop.yardstick) < 1);
}

TEST_CASE("Less code never makes up for being slower than the default") {
  Shop shop("cortex-m4");
  const Program small = shop.program(rolled);
  REQUIRE(small.code_bytes < shop.yardstick.code_bytes);
  CHECK(with_price_of_memory(0.9, small, shop.yardstick) < 0.9);
  CHECK(with_price_of_memory(1.001, small, shop.yardstick) == 1.001);
}

TEST_CASE("A later run prices the trials of the log, on a microcontroller only") {
  const bool is_board = GENERATE(true, false);
  Shop shop(is_board ? "cortex-m4" : "x86-64-v3");
  const Trace large = shop.proposal(unrolled).trace;
  const Trace standing = shop.proposal(rolled).trace;
  std::vector<Journal::Entry> history(10, {large, 0.98});
  history.push_back({standing, 0.99});
  history.push_back({parse_trace("pad anchor i0\n"), std::nullopt});

  const std::vector<Journal::Entry> priced =
      with_prices_of_memory(history, to_string(standing), shop.yardstick, shop.workshop, {});
  REQUIRE(priced.size() == history.size());
  const auto best = std::ranges::min_element(
      priced, {}, [](const Journal::Entry& entry) { return entry.ratio.value_or(2); });
  CHECK(to_string(best->trace) == to_string(is_board ? standing : large));
}

}  // namespace
}  // namespace whet::testing
