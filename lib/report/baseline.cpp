#include "whet/report/baseline.h"

#include <nlohmann/json.hpp>

#include "whet/measure/machines.h"
#include "whet/report/records.h"
#include "whet/support/error.h"
#include "whet/support/file.h"
#include "whet/support/log.h"

namespace whet {
namespace {

using Json = nlohmann::json;

constexpr uint64_t largest_baseline = 16 << 20;
constexpr std::string_view way_out = "\n  make a baseline with 'whet bench MODEL --json > FILE'";

/// Like a workload's hash, it leaves out names and weights.
Hash structure_of(const Model& model, const Shape& run) {
  std::string hashes = model.sizes.text_of(run);
  for (const Task& task : model.tasks) {
    hashes += task.key.structure.hex();
  }
  return Hash::of(hashes);
}

Baseline baseline_of(const Json& stored, const Conditions& conditions) {
  Baseline baseline{{stored.at("median_us").get<double>(), stored.at("min_us").get<double>()}};
  if (baseline.whole.median_us <= 0 || baseline.whole.min_us <= 0) {
    throw UserError("its times are not positive{}", way_out);
  }
  const auto text = [](const Json& json, const char* key) {
    return json.at(key).get<std::string>();
  };
  if (text(stored, "machine") != conditions.machine) {
    throw UserError("it was measured on '{}', and this is '{}'{}", text(stored, "machine"),
                    conditions.machine, way_out);
  }
  if (text(stored, "structure") != conditions.structure) {
    log::warning("the baseline is of a model with other tasks");
    return baseline;
  }
  for (const Json& task : stored.at("tasks")) {
    baseline.task_us.emplace(text(task, "name"), task.at("us").get<double>());
  }
  return baseline;
}

}  // namespace

Conditions conditions_of(const Model& model, const Shape& run, const WorkerInfo& worker,
                         int threads) {
  // The worker's word, since the target is only what the user says it is.
  return {name_of(target_of(worker, threads), worker.emulated), structure_of(model, run).hex()};
}

Baseline read_baseline(const std::filesystem::path& path, const Conditions& conditions) {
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

}  // namespace whet
