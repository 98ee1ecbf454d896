#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "job.h"

namespace whet::worker {

/// A kernel that is ready to be timed.
class Contestant {
 public:
  /// Makes some runs in a row, and returns their microseconds. With 0, it only gets ready.
  using Sprint = std::function<double(int64_t runs)>;

  Contestant(const Kernel& kernel, double shortest_sample_us, Sprint sprint)
      : kernel_(&kernel), shortest_sample_us_(shortest_sample_us), sprint_(std::move(sprint)) {}

  /// Runs for `duration_us`, and at least once. Returns samples of the microseconds of one run.
  std::vector<double> burst(double duration_us);

  /// The lowest of all samples so far.
  double min_us() const { return min_us_; }

 private:
  double sample();

  const Kernel* kernel_;
  double shortest_sample_us_;
  Sprint sprint_;
  int64_t runs_per_sample_ = 1;
  double min_us_ = INFINITY;
};

}  // namespace whet::worker
