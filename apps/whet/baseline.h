// What `bench --json` printed once, read back to compare with.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "output.h"
#include "setting.h"

namespace whet::cli {

struct Baseline {
  Standing whole;
  std::map<std::string, double> task_us;  ///< Empty if it is of another model.
};

/// The keys of bench's JSON that say what was timed, and on what.
Json conditions_of(const Setting& setting, const WorkerInfo& worker);

/// Throws UserError if the file is no such result, or if its times cannot be compared with those
/// under `conditions`. Another model only gives a warning: its change may be what is being tested.
Baseline read_baseline(const std::filesystem::path& path, const Json& conditions);

}  // namespace whet::cli
