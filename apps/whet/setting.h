// What the commands that compile a model begin with.
#pragma once

#include <span>
#include <vector>

#include "options.h"
#include "whet/deploy/build.h"
#include "whet/measure/worker.h"

namespace whet::cli {

/// One for each --runner, or else one on this machine.
std::vector<Worker> start_workers(const Options& options);

/// Without --target, or with one that is just "cuda", that is the machine of the first worker.
Target target_of(const Options& options, std::span<const Worker> workers);

struct Setting {
  explicit Setting(const Options& options, std::span<const Worker> workers = {});

  Source source() const { return {database, target, equality}; }

  Target target;
  Equality equality;
  Model model;
  Database database;
};

}  // namespace whet::cli
