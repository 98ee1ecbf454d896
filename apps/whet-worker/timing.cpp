#include "timing.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace whet::worker {
namespace {

constexpr uint64_t trial_copy_budget = 32 << 20;
constexpr uint64_t race_copy_budget = 256 << 20;
constexpr double shortest_burst_us = 100;
constexpr double longest_burst_us = 5000;
constexpr int fewest_rounds = 3;
/// A run this long warms its own caches, so one is enough.
constexpr double self_warming_us = 200'000;

double quantile(std::vector<double> values, double share) {
  const auto chosen = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

double median(std::vector<double> values) {
  return quantile(std::move(values), 0.5);
}

/// Whether one run, which is colder than later ones, already shows a loser.
bool lost_at_once(double first_us, double yardstick_us, double give_up_above) {
  constexpr double long_run_us = 1000;
  constexpr double margin = 1.5;
  return first_us > long_run_us && first_us > margin * give_up_above * yardstick_us;
}

}  // namespace

Timing trial(const Backend& backend, LoadedJob job, const protocol::Job& settings) {
  std::vector<Contestant> contestants = backend.line_up(job, trial_copy_budget);
  // With only one kernel, it is its own yardstick.
  Contestant& candidate = contestants.front();
  Contestant& yardstick = contestants.back();
  if (&yardstick != &candidate) {
    constexpr double patience = 20;
    yardstick.burst(0);
    job.kernels[0].hang_us = std::max(settings.shortest_hang_us, patience * yardstick.min_us());
  }

  // The check's own time does not count: beside a guard page, a masked load can be far slower.
  backend.check(job, job.kernels[0]);
  candidate.burst(0);
  const double first_us = candidate.min_us();
  if (first_us > self_warming_us ||
      lost_at_once(first_us, yardstick.min_us(), settings.give_up_above)) {
    return {first_us, first_us / yardstick.min_us()};
  }

  const Stopwatch window;
  while (true) {
    for (Contestant& contestant : contestants) {
      contestant.burst(shortest_burst_us);
    }
    const double ratio = candidate.min_us() / yardstick.min_us();
    const bool enough =
        ratio > settings.give_up_above || window.elapsed_us() >= settings.duration_us;
    if (enough) {
      return {candidate.min_us(), ratio};
    }
  }
}

protocol::Standings race(const Backend& backend, const LoadedJob& job, double duration_us) {
  constexpr double wanted_rounds = 15;
  std::vector<Contestant> contestants = backend.line_up(job, race_copy_budget);
  const size_t count = contestants.size();
  const double burst_us = std::clamp(duration_us / wanted_rounds / static_cast<double>(count),
                                     shortest_burst_us, longest_burst_us);
  std::vector<std::vector<double>> times(count);
  const Stopwatch window;
  for (size_t round = 0; round < fewest_rounds || window.elapsed_us() < duration_us; ++round) {
    for (size_t turn = 0; turn < count; ++turn) {
      // The order turns round, so that a drift, or following a certain rival, favours nobody.
      const size_t runner = round % 2 == 0 ? turn : count - 1 - turn;
      times[runner].push_back(median(contestants[runner].burst(burst_us)));
    }
  }

  protocol::Standings standings;
  for (size_t i = 0; i < count; ++i) {
    std::vector<double> ratios(times[i].size());
    std::ranges::transform(times[i], times[0], ratios.begin(), std::divides());
    standings.push_back({.median_us = median(times[i]),
                         .min_us = contestants[i].min_us(),
                         .ratio = median(ratios),
                         .ratio_low = quantile(ratios, 0.25),
                         .ratio_high = quantile(ratios, 0.75)});
  }
  return standings;
}

protocol::Steps profile(const Backend& backend, const LoadedJob& job, double duration_us) {
  constexpr int most_rounds = 5000;
  Contestant model = backend.line_up(job, race_copy_budget).front();
  model.burst(0);
  std::vector<std::vector<double>> times(backend.steps(job).size());
  const Stopwatch window;
  for (int round = 0; round < fewest_rounds || window.elapsed_us() < duration_us; ++round) {
    model.burst(duration_us / most_rounds);
    std::vector<double> steps = backend.steps(job);
    steps.resize(times.size());
    for (size_t step = 0; step < times.size(); ++step) {
      times[step].push_back(steps[step]);
    }
  }
  protocol::Steps medians(times.size());
  std::ranges::transform(times, medians.begin(), median);
  return medians;
}

}  // namespace whet::worker
