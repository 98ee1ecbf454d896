// What the commands that compile a model begin with.
#pragma once

#include <span>

#include "options.h"
#include "whet/deploy/build.h"

namespace whet::cli {

struct Setting {
  explicit Setting(const Options& options, std::span<const Worker> workers = {});

  Source source() const { return {database, target, equality, ceilings}; }

  Target target;
  Equality equality;
  Ceilings ceilings;
  Model model;
  Database database;
};

}  // namespace whet::cli
