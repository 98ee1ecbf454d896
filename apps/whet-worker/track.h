// Where kernels are timed: ordinary aligned buffers, the same for all of a job's kernels.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "job.h"

namespace whet::worker {

/// Memory for copies of constants, which several kernels may use in turn.
struct Shelf {
  char* start = nullptr;
  const char* original = nullptr;  ///< The constants that it now has copies of.
};

/// A kernel with its buffers. Each run takes the next of the copies of its constants.
class Contestant {
 public:
  Contestant(const Kernel& kernel, std::vector<void*> buffers, std::shared_ptr<Shelf> shelf,
             size_t shelf_bytes);

  /// Runs for `duration_us`, and at least once. Returns samples of the microseconds of one run.
  std::vector<double> burst(double duration_us);

  /// The lowest of all samples so far.
  double min_us() const { return min_us_; }

 private:
  void stock_shelf();
  double sample();

  const Kernel* kernel_;
  std::vector<void*> buffers_;
  std::shared_ptr<Shelf> shelf_;
  size_t shelf_bytes_;
  size_t next_offset_ = 0;
  int64_t runs_per_sample_ = 1;
  double min_us_ = INFINITY;
};

/// One for each of the job's kernels, valid until the next call. All copies of constants together
/// take about `copy_budget` bytes at most: they cost time to make.
std::vector<Contestant> line_up(const LoadedJob& job, uint64_t copy_budget);

}  // namespace whet::worker
