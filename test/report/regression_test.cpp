#include "whet/report/regression.h"

#include "testing.h"

namespace whet {
namespace {

using Verdict = Judgement::Verdict;

/// Against a baseline of 100 and 90, with a limit of 5%. All the measurements must be asked for.
Judgement judged(const std::vector<Standing>& measurements) {
  size_t taken = 1;
  const Judgement judgement =
      judge({100, 90}, measurements.front(), 0.05, [&] { return measurements.at(taken++); });
  CHECK(taken == measurements.size());
  CHECK(judgement.measurements == std::ssize(measurements));
  return judgement;
}

TEST_CASE("A model within the limit is measured once") {
  CHECK(judged({{104, 94}}).verdict == Verdict::Within);
  CHECK(judged({{50, 45}}).ratio == 0.5);
}

TEST_CASE("A busy neighbour, or one lucky round of the baseline, is no regression") {
  CHECK(judged({{170, 91}}).verdict == Verdict::Within);
  CHECK(judged({{101, 100}}).verdict == Verdict::Within);
}

TEST_CASE("A slow spell is measured again, and passes") {
  CHECK(judged({{150, 140}, {130, 120}, {102, 92}}).verdict == Verdict::Within);
}

TEST_CASE("A slowdown that lasts fails, however noisy some measurements are") {
  const Judgement judgement = judged({{109, 98}, {108, 98}, {190, 150}, {108, 98}, {160, 140}});
  CHECK(judgement.verdict == Verdict::Slower);
  CHECK(describe(judgement, 0.05) ==
        "+8.0% against the baseline at the best of 5 measurements, over the limit of 5%");
  CHECK(judged({{300, 270}, {700, 630}, {650, 600}, {900, 800}, {400, 360}}).verdict ==
        Verdict::Slower);
}

TEST_CASE("A slowdown smaller than the scatter of the measurements is unclear") {
  const Judgement judgement = judged({{125, 115}, {108, 98}, {120, 110}, {115, 105}, {130, 120}});
  CHECK(judgement.verdict == Verdict::Unclear);
  CHECK_THAT(describe(judgement, 0.05), testing::contains("noise of 11.1%"));
}

}  // namespace
}  // namespace whet
