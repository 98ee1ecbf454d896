// What `bench --json` printed once, read back to compare with.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "whet/measure/results.h"
#include "whet/plan/model.h"

namespace whet {

/// What was timed, and on what. `bench --json` has these under the same names.
struct Conditions {
  std::string machine;
  std::string structure;
};

Conditions conditions_of(const Model& model, const Shape& run, const WorkerInfo& worker,
                         int threads);

struct Baseline {
  Standing whole;
  std::map<std::string, double> task_us;  ///< Empty if it is of another model.
};

/// Throws UserError if the file is no such result, or if its times cannot be compared with those
/// under `conditions`. Another model only gives a warning: its change may be what is being tested.
Baseline read_baseline(const std::filesystem::path& path, const Conditions& conditions);

}  // namespace whet
