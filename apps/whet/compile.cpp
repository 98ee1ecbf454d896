#include <nlohmann/json.hpp>

#include "commands.h"
#include "output.h"
#include "setting.h"
#include "whet/deploy/library.h"
#include "whet/report/tasks.h"
#include "whet/report/units.h"
#include "whet/support/log.h"

namespace whet::cli {

Status run_compile(const Options& options) {
  const LibraryPaths paths(options.output);
  const Setting setting(options);
  Build build = build_model(setting.model, setting.source());

  Json tasks = Json::array();
  int64_t untuned = 0;
  for (const TaskGroup& group : group_tasks(setting.model.tasks, options.equality)) {
    const std::string& name = setting.model.tasks[group.front()].name;
    const Selection& selection = build.selections[group.front()];
    tasks.push_back({{"name", name},
                     {"match", to_string(selection.candidate.match)},
                     {"explanation", describe(selection)}});
    untuned += selection.candidate.match == Match::None ? 1 : 0;
    if (!options.logs.empty()) {
      log::note("{}: {}", name, describe(selection));
    }
  }
  Json result{{"tasks", tasks}, {"untuned", untuned}};
  if (untuned > 0 && options.require_tuned) {
    log::write(
        log::Level::Error,
        fmt::format("{} without a record, so nothing was written\n  'whet tune' makes records",
                    format_count(untuned, "task")));
    if (options.json) {
      print_json(result);
    }
    return Status::GateFailed;
  }
  if (untuned > 0) {
    log::note("{} got the default schedule; 'whet tune' may find better",
              format_count(untuned, "task"));
  }

  const int64_t weights = std::ssize(build.module.constants);
  const int64_t workspace = workspace_bytes_on(setting.target, build.module);
  const int64_t size = write_library(setting.model, std::move(build.module), setting.target, paths);
  if (options.json) {
    result.update({{"library", paths.library.string()},
                   {"header", paths.header.string()},
                   {"name", paths.name},
                   {"library_bytes", size},
                   {"weight_bytes", weights},
                   {"workspace_bytes", workspace}});
    print_json(result);
  } else {
    print(fmt::format("wrote {} and {}: {} of weights, {} of code and the rest, {} of workspace\n",
                      paths.library.string(), paths.header.string(), format_bytes(weights),
                      format_bytes(size - weights), format_bytes(workspace)));
  }
  return Status::Done;
}

}  // namespace whet::cli
