#include "inspector.h"

#include <utility>

#include "whet/deploy/check.h"
#include "whet/support/log.h"
#include "whet/support/mapping.h"

namespace whet {

Inspector::Inspector(const Model& model, const Source& source,
                     std::span<const WorkerOptions> checkers)
    : model_(model), source_(source) {
  for (const WorkerOptions& checker : checkers) {
    try {
      require_checkable(source.target, worker_.emplace(checker).info());
      if (const std::string passed_over = std::exchange(obstacle_, {}); !passed_over.empty()) {
        log::warning("the check runs on {}, since the first runner cannot do it: {}",
                     checker.runner.empty() ? "this machine" : "'" + checker.runner + "'",
                     passed_over);
      }
      return;
    } catch (const Error& error) {
      give_up(error.what());
    }
  }
}

void Inspector::inspect(Build& build) {
  attempt([&](Worker& worker) {
    witnesses_ = check_steps(model_, source_, build, samples_to_check(model_), worker);
    if (witnesses_.empty()) {
      give_up(
          "seeded inputs make an index that is outside its table\n  run 'whet check' with "
          "--library and --input");
    }
  });
}

void Inspector::inspect(const Build& build, const Program& library) {
  attempt([&](Worker& worker) {
    for (const Witness& witness : witnesses_) {
      check_linked(build.variant->model, build.plan, library, witness, worker);
    }
  });
}

void Inspector::give_up(const std::string& reason) {
  worker_.reset();
  if (obstacle_.empty()) {
    obstacle_ = reason;
  }
}

/// A worker that is lost, or has too little memory, says nothing against the library.
void Inspector::attempt(const std::function<void(Worker&)>& half) {
  try {
    if (worker_) {
      half(*worker_);
    }
  } catch (const EnvironmentError& error) {
    give_up(error.what());
  } catch (const WrongCode&) {
    require_unchanged_mappings();  // That would be the likelier cause.
    throw;
  }
}

}  // namespace whet
