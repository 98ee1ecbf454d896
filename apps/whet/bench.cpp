#include <nlohmann/json.hpp>

#include "commands.h"
#include "output.h"
#include "setting.h"
#include "whet/report/tasks.h"
#include "whet/report/units.h"
#include "whet/support/error.h"

namespace whet::cli {

Status run_bench(const Options& options) {
  const Setting setting(options);
  Worker worker = start_worker(options);
  const Benchmark benchmark =
      bench_model(setting.model, setting.source(), worker, options.time.value_or(Seconds(1)));
  if (!options.json) {
    print(to_string(benchmark_table(setting.model, benchmark)));
    print(fmt::format(
        "\nwhole model: {} median, {} at best{}\n", format_latency(benchmark.whole.median_us),
        format_latency(benchmark.whole.min_us), worker.info().emulated ? ", under emulation" : ""));
    return Status::Done;
  }
  Json tasks = Json::array();
  for (size_t i = 0; i < setting.model.tasks.size(); ++i) {
    tasks.push_back({{"name", setting.model.tasks[i].name},
                     {"us", benchmark.task_us[i]},
                     {"match", to_string(benchmark.selections[i].candidate.match)}});
  }
  print_json({{"median_us", benchmark.whole.median_us},
              {"min_us", benchmark.whole.min_us},
              {"emulated", worker.info().emulated},
              {"tasks", tasks}});
  return Status::Done;
}

}  // namespace whet::cli
