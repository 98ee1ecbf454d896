#include "baseline.h"

#include <nlohmann/json.hpp>

#include "whet/report/records.h"
#include "whet/support/error.h"
#include "whet/support/file.h"
#include "whet/support/log.h"

namespace whet::cli {
namespace {

constexpr uint64_t largest_baseline = 16 << 20;
constexpr std::string_view way_out = "\n  make a baseline with 'whet bench MODEL --json > FILE'";

/// Like a workload's hash, it leaves out names and weights.
Hash structure_of(const Model& model) {
  std::string hashes;
  for (const Task& task : model.tasks) {
    hashes += task.key.structure.hex();
  }
  return Hash::of(hashes);
}

Baseline baseline_of(const Json& stored, const Json& conditions) {
  Baseline baseline{{stored.at("median_us").get<double>(), stored.at("min_us").get<double>()}};
  if (baseline.whole.median_us <= 0 || baseline.whole.min_us <= 0) {
    throw UserError("its times are not positive{}", way_out);
  }
  const auto text = [](const Json& json, const char* key) {
    return json.at(key).get<std::string>();
  };
  if (text(stored, "machine") != text(conditions, "machine")) {
    throw UserError("it was measured on '{}', and this is '{}'{}", text(stored, "machine"),
                    text(conditions, "machine"), way_out);
  }
  if (text(stored, "structure") != text(conditions, "structure")) {
    log::warning("the baseline is of a model with other tasks");
    return baseline;
  }
  for (const Json& task : stored.at("tasks")) {
    baseline.task_us.emplace(text(task, "name"), task.at("us").get<double>());
  }
  return baseline;
}

}  // namespace

Json conditions_of(const Setting& setting, const WorkerInfo& worker) {
  // The worker's word, since the target is only what the user says it is.
  const Target machine = reported_target(worker.architecture, worker.features, worker.cpu_brand,
                                         setting.target.threads);
  return {{"machine", name_of(machine, worker.emulated)},
          {"structure", structure_of(setting.model).hex()}};
}

Baseline read_baseline(const std::filesystem::path& path, const Json& conditions) {
  const std::string text = read_file(path, largest_baseline);
  return in_context(path.string(), [&] {
    try {
      return baseline_of(Json::parse(text), conditions);
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();  // After the exception's name in brackets.
      throw UserError("it is not a result of bench: {}{}", cause.substr(cause.find(' ') + 1),
                      way_out);
    }
  });
}

}  // namespace whet::cli
