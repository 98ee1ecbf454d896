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
  /// Each target's check runs on the first of these that can execute it. Without any, there is
  /// none.
  std::vector<WorkerOptions> checkers;
};

struct Compilation {
  std::vector<std::vector<Selection>> selections;  ///< For each target, of each task.
  bool is_written = false;
  bool is_checked = false;
  int64_t library_bytes = 0;
  int64_t weight_bytes = 0;
  int64_t workspace_bytes = 0;
};

/// The library has an edition for the target of each source.
/// Writes both files whole, or neither. A library that fails its check is a WrongCode. One that
/// cannot be checked is written, with a warning that says how it could be.
Compilation compile_model(const Model& model, std::span<const Source> sources,
                          const LibraryPaths& paths, const CompileOptions& options);

}  // namespace whet
