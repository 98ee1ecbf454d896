#include "contestant.h"

#include <algorithm>

#include "supervisor.h"

namespace whet::worker {

std::vector<double> Contestant::burst(double duration_us) {
  sprint_(0);
  const Watch watch(kernel_->position, kernel_->hang_us + duration_us);
  const Stopwatch stopwatch;
  std::vector<double> samples;
  do {
    samples.push_back(sample());
    min_us_ = std::min(min_us_, samples.back());
  } while (stopwatch.elapsed_us() < duration_us);
  return samples;
}

double Contestant::sample() {
  for (;; runs_per_sample_ *= 2) {
    if (const double us = sprint_(runs_per_sample_); us >= shortest_sample_us_) {
      return us / static_cast<double>(runs_per_sample_);
    }
  }
}

}  // namespace whet::worker
