#pragma once

#include <map>
#include <variant>

#include "samples.h"
#include "whet/deploy/port_files.h"
#include "whet/measure/worker.h"
#include "whet/plan/plan.h"
#include "whet/search/compiler.h"

namespace whet {

/// A kernel's output, as a dense tensor; or what is wrong with the kernel.
using StepResult = std::variant<Tensor, std::string>;

/// Runs the steps of plans one at a time, each in buffers of its own. All here throws OutOfTime.
class StepRunner {
 public:
  StepRunner(const Target& target, Worker& worker, const Deadline& deadline)
      : compiler_(target), worker_(worker), deadline_(deadline) {}

  /// Compiles, on all cores, what it has no code for yet.
  void prepare(const Plan& plan);

  /// The plan must have been prepared.
  StepResult run(const Plan& plan, size_t step, const Arguments& arguments);
  /// Of the step's code and its packed constants.
  static Hash fingerprint(const Plan& plan, size_t step);

 private:
  Compiler compiler_;
  Worker& worker_;
  Deadline deadline_;
  /// With neither constants nor scratch memory, so that the repeats of a layer share one.
  std::map<Hash, Program> code_;
};

}  // namespace whet
