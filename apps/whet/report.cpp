#include "whet/report/report.h"

#include <nlohmann/json.hpp>

#include "commands.h"
#include "output.h"
#include "setting.h"
#include "whet/database/outputs.h"
#include "whet/support/file.h"
#include "whet/support/log.h"
#include "whet/support/text.h"

namespace whet::cli {
namespace {

/// That this machine could run a target's code does not make its times those of the target.
bool is_this_machine(const Target& target) {
  const Target host = host_target();
  return (target.model.empty() || target.model == host.model) &&
         target.architecture() == host.architecture() &&
         missing_features(host, target.features).empty() && target.threads <= available_cpus();
}

std::vector<Worker> workers_for(const Options& options) {
  if (options.log_only) {
    return {};
  }
  if (options.runners.empty() && !is_this_machine(target_of(machines_of(options)))) {
    log::note("this machine is not the target, so times are from the logs; --runner measures");
    return {};
  }
  return start_workers(machines_of(options));
}

}  // namespace

Status run_report(const Options& options) {
  claim_output(options.output);
  std::vector<Worker> workers = workers_for(options);
  const Setting setting(options, workers);
  AtomicFile file(options.output);
  // Many a model is just "model.onnx", but a page that is passed around should hold no whole path.
  const std::filesystem::path& path = options.models.front();
  const std::string title = path.parent_path().filename() / path.filename();
  Report report = gather_report(setting.model, title, setting.source());
  if (!workers.empty()) {
    measure_report(report, setting.source(), workers.front(), options.time.value_or(Seconds(1)));
  }
  file.write(to_html(report));
  file.commit();
  if (options.json) {
    print_json({{"report", options.output.string()}, {"measured", !workers.empty()}});
  } else {
    print(fmt::format("wrote {}\n", printable(options.output.string())));
  }
  return Status::Done;
}

}  // namespace whet::cli
