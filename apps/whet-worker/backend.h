#pragma once

#include <cstdint>
#include <vector>

#include "contestant.h"
#include "job.h"

namespace whet::worker {

/// How programs are run: by the processor, or by a GPU.
struct Backend {
  /// Makes the job's kernels ready for the rest.
  void (*load)(LoadedJob& job);
  protocol::Outputs (*run)(const LoadedJob& job, const Kernel& kernel, Placement placement);
  /// Fails the kernel unless it gives the expected outputs and keeps within its buffers.
  void (*check)(const LoadedJob& job, const Kernel& kernel);
  /// One for each kernel, valid until the next call. Copies of constants may take `copy_budget`
  /// bytes.
  std::vector<Contestant> (*line_up)(const LoadedJob& job, uint64_t copy_budget);
  /// The microseconds of each step of the first kernel, after its contestant has run.
  std::vector<double> (*steps)(const LoadedJob& job);
};

extern const Backend processor_backend;
/// For the GPU that open_gpu() has opened.
extern const Backend gpu_backend;

}  // namespace whet::worker
