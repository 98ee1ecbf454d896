#include "setting.h"

#include "whet/support/error.h"
#include "whet/support/log.h"

namespace whet::cli {

std::vector<Worker> start_workers(const Options& options) {
  std::vector<Worker> workers;
  for (const std::string& runner : options.runners) {
    workers.emplace_back(WorkerOptions{.runner = runner});
  }
  if (workers.empty()) {
    workers.emplace_back(WorkerOptions{.on_gpu = options.target && names_gpu(*options.target)});
  }
  return workers;
}

Target target_of(const Options& options, std::span<const Worker> workers) {
  const bool is_open = options.target ? names_any_gpu(*options.target) : !options.runners.empty();
  if (!is_open || workers.empty()) {
    return target_of(options);
  }
  const WorkerInfo& info = workers.front().info();
  Target target =
      reported_target(info.architecture, info.features, info.cpu_brand, options.threads);
  if (options.target && !target.is_gpu()) {
    throw UserError("the runner has no GPU\n  have it start 'whet-worker --gpu'");
  }
  log::note("the {} is --target '{}'", target.is_gpu() ? "GPU" : "runner's machine",
            to_string(target));
  return target;
}

Setting::Setting(const Options& options, std::span<const Worker> workers)
    : target(target_of(options, workers)),
      equality(options.equality),
      model(read_model(options.models.front(), options.sizes)),
      database(options.logs) {}

}  // namespace whet::cli
