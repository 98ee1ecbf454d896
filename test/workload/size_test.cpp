#include "whet/workload/size.h"

#include "testing.h"
#include "whet/support/arithmetic.h"
#include "whet/support/random.h"

namespace whet::testing {
namespace {

const Size batch(Index(SizeVariable{0, "batch", {1, 4}}));
const Size seq(Index(SizeVariable{1, "seq", {3, 20}}));

/// A random formula, and its value in `run` by plain arithmetic.
std::pair<Size, int64_t> formula(Random& random, const Shape& run, int depth) {
  const int64_t number = 1 + random.below(4);
  if (depth == 0) {
    const std::vector<std::pair<Size, int64_t>> leaves{
        {batch, run[0]}, {seq, run[1]}, {number, number}};
    return leaves[random.below(3)];
  }
  const auto [left, one] = formula(random, run, depth - 1);
  const auto [right, other] = formula(random, run, depth - 1);
  switch (random.below(5)) {
    case 0: return {left + right, one + other};
    case 1: return {left - right, one - other};
    case 2: return {left * right, one * other};
    case 3: return {left / number, floor_div(one, number)};
    default: return {left % number, floor_mod(one, number)};
  }
}

TEST_CASE("A formula of sizes keeps its value, and stays within its bounds") {
  Random random(0);
  for (int i = 0; i < 500; ++i) {
    const Shape run{1 + random.below(4), 3 + random.below(18)};
    const auto [size, value] = formula(random, run, 1 + (i % 3));
    CAPTURE(to_string(size), run);
    CHECK(size.at(run) == value);
    CHECK(size.least() <= value);
    CHECK(value <= size.most());
    CHECK(is_at_most(size, seq).value_or(value <= run[1]) == (value <= run[1]));
  }
}

TEST_CASE("Sizes are equal, divisible or ordered only if they are so in every run") {
  CHECK(batch * (seq + 1) == (seq * batch) + batch);
  CHECK(exact_quotient(batch * seq * 24, batch * 8) == seq * 3);
  CHECK_FALSE(exact_quotient(seq * 3, 2));
  CHECK(is_at_most(seq, seq + batch) == true);
  CHECK(is_at_most(seq / 2, seq) == true);
  CHECK(is_at_most(21, seq) == false);
  CHECK_FALSE(is_at_most(batch, seq).has_value());
  CHECK_THROWS_AS(smaller_of(batch, seq), UserError);
  CHECK_THROWS_WITH(seq.fixed(), contains("seq, which is known only at run time"));
}

}  // namespace
}  // namespace whet::testing
