// The flags of all commands. Each means the same wherever it appears.
#pragma once

#include <string>
#include <string_view>

#include "options.h"

namespace whet::cli {

struct Flag {
  std::string_view names;  ///< As "-o,--output"; without a dash, a positional argument.
  std::string_view value;  ///< What --help calls the value; empty for a switch.
  std::string_view help;
  /// Checks one value and puts it in its place. Throws UserError.
  void (*store)(Options& options, const std::string& value);
};

namespace flags {

extern const Flag model, dim, shape;
extern const Flag db, log, equality, target, threads, task, runner;
extern const Flag time, trials, seed, shard, strategy;
extern const Flag workload, top, failed, summary;
extern const Flag trace, emit, require_tuned, output, input, output_dir;
extern const Flag json, quiet, verbose;

}  // namespace flags
}  // namespace whet::cli
