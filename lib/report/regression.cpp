#include "whet/report/regression.h"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/core.h>

#include "whet/report/units.h"

namespace whet {
namespace {

constexpr size_t most_measurements = 5;

/// A busy neighbour delays most rounds but not all, and a lucky baseline has one very quick round.
/// Slower code moves both the median and the minimum.
double ratio_of(const Standing& now, const Standing& baseline) {
  return std::min(now.median_us / baseline.median_us, now.min_us / baseline.min_us);
}

}  // namespace

Judgement judge(const Standing& baseline, const Standing& first, double limit,
                const std::function<Standing()>& measure_again) {
  std::vector ratios{ratio_of(first, baseline)};
  while (ratios.back() > 1 + limit && ratios.size() < most_measurements) {
    ratios.push_back(ratio_of(measure_again(), baseline));
  }
  std::ranges::sort(ratios);
  // The baseline was one such measurement too, and may have been as lucky as the best of these.
  const double best = ratios.front();
  const double noise = (ratios[ratios.size() / 2] / best) - 1;
  using enum Judgement::Verdict;
  const Judgement::Verdict if_over = best / (1 + noise) > 1 + limit ? Slower : Unclear;
  return {best > 1 + limit ? if_over : Within, best, noise, static_cast<int>(ratios.size())};
}

std::string_view to_string(Judgement::Verdict verdict) {
  constexpr std::array names{"within", "unclear", "slower"};
  return names[static_cast<size_t>(verdict)];
}

std::string describe(const Judgement& judgement, double limit) {
  const std::string change = format_change(judgement.ratio) + " against the baseline";
  if (judgement.verdict == Judgement::Verdict::Within) {
    return fmt::format("{}, within the limit of {:g}%", change, 100 * limit);
  }
  return fmt::format("{} at the best of {}, over the limit of {:g}%{}", change,
                     format_count(judgement.measurements, "measurement"), 100 * limit,
                     judgement.verdict == Judgement::Verdict::Unclear
                         ? fmt::format(" by less than the noise of {:.1f}%", 100 * judgement.noise)
                         : "");
}

}  // namespace whet
