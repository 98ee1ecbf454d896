// From a model to its files, by way of the check.
#pragma once

#include <string>
#include <vector>

#include "whet/deploy/build.h"
#include "whet/deploy/library.h"
#include "whet/measure/worker.h"

namespace whet {

struct CompileOptions {
  /// Write nothing if a task gets the default schedule.
  bool require_tuned = false;
  /// The check runs on the first of these that can execute the target. Without any, there is none.
  std::vector<WorkerOptions> checkers;
};

struct Compilation {
  std::vector<Selection> selections;  ///< Of each task.
  bool is_written = false;
  bool is_checked = false;
  int64_t library_bytes = 0;
  int64_t weight_bytes = 0;
  int64_t workspace_bytes = 0;
};

/// Writes both files whole, or neither. A library that fails its check is a WrongCode. One that
/// cannot be checked is written, with a warning that says how it could be.
Compilation compile_model(const Model& model, const Source& source, const LibraryPaths& paths,
                          const CompileOptions& options);

}  // namespace whet
