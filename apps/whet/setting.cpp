#include "setting.h"

#include "whet/support/log.h"

namespace whet::cli {

std::vector<Worker> start_workers(const Options& options) {
  std::vector<Worker> workers;
  for (const std::string& runner : options.runners) {
    workers.emplace_back(WorkerOptions{.runner = runner});
  }
  if (workers.empty()) {
    workers.emplace_back();
  }
  return workers;
}

Target target_of(const Options& options, std::span<const Worker> workers) {
  if (options.target || options.runners.empty() || workers.empty()) {
    return target_of(options);
  }
  const WorkerInfo& info = workers.front().info();
  Target target =
      reported_target(info.architecture, info.features, info.cpu_brand, options.threads);
  log::note("the runner's machine is --target '{}'", to_string(target));
  return target;
}

Setting::Setting(const Options& options, std::span<const Worker> workers)
    : target(target_of(options, workers)),
      equality(options.equality),
      model(read_model(options.models.front(), options.sizes)),
      database(options.logs) {}

}  // namespace whet::cli
