// What the commands that compile a model begin with.
#pragma once

#include "options.h"
#include "whet/deploy/build.h"
#include "whet/measure/worker.h"

namespace whet::cli {

struct Setting {
  explicit Setting(const Options& options);

  Source source() const { return {database, target, equality}; }

  Target target;
  Equality equality;
  Model model;
  Database database;
};

Worker start_worker(const Options& options);

}  // namespace whet::cli
