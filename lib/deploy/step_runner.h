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

  /// Compiles, on all cores, what it has no code for yet. All that follows is about that plan.
  void prepare(const Plan& plan);

  StepResult run(const Assignment& assignment, size_t step, const Arguments& arguments);
  StepResult run(const RoutineCall& call, const RoutineArguments& arguments);

  /// Of the step's code.
  Hash hash_of_code(size_t step) const { return steps_[step].code; }
  /// Of that and its packed constants.
  Hash fingerprint(size_t step) const { return steps_[step].fingerprint; }

 private:
  struct Prepared {
    Hash code;
    Hash fingerprint;
    Program program;
  };

  StepResult attempt(const Problem& problem, const Program& program);

  Compiler compiler_;
  Worker& worker_;
  Deadline deadline_;
  /// With neither constants nor scratch memory, so that the repeats of a layer share one.
  std::map<Hash, Program> code_;
  std::map<std::pair<const Routine*, int64_t>, Program> routines_;  ///< And their scratch memory.
  std::vector<Prepared> steps_;
};

}  // namespace whet
