#include "whet/database/query.h"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "output.h"
#include "whet/database/lookup.h"
#include "whet/deploy/choices.h"
#include "whet/plan/outline.h"
#include "whet/report/records.h"
#include "whet/report/units.h"
#include "whet/support/error.h"
#include "whet/support/log.h"
#include "whet/support/text.h"

namespace whet::cli {
namespace {

/// Without --top, a table shows this many of each ranking. JSON has them all.
constexpr size_t table_top = 3;

std::optional<Model> model_of(const Options& options) {
  if (!options.models.empty()) {
    return Model(read_model(options.models.front(), options.sizes));
  }
  if (!options.tasks.empty()) {
    throw UserError("--task needs a MODEL, since logs hold no names\n  or select by --workload");
  }
  return std::nullopt;
}

/// Those that are named, and those that alternatives have in their place.
std::vector<Task> tasks_of(const Model& model, const Database& database, const Options& options) {
  const Target target = target_of(machines_of(options));
  const Variant variant = variant_of(model, {database, target, options.equality});
  std::vector<std::string> names = options.tasks;
  for (const Task& task : variant.model.tasks) {
    if (std::ranges::count(options.tasks, model.tasks[task.origins.front()].name) > 0) {
      names.push_back(task.name);
    }
  }
  return select_tasks(all_tasks(model, variant), names);
}

Query query_of(const Options& options, const std::vector<Task>& tasks) {
  Query query{.equality = options.equality,
              .hash_prefix = options.workload.value_or(""),
              .threads = options.threads};
  if (!options.targets.empty()) {
    query.target = target_of(machines_of(options));
  }
  if (!options.models.empty()) {
    query.workloads.emplace();
    for (const Task& task : tasks) {
      query.workloads->push_back(hashes_of(task.key));
    }
  }
  return query;
}

/// Streams the records, of which there may be a million.
void print_as_json(const Records& records, Equality equality) {
  print(R"({"records":[)");
  for (size_t i = 0; i < records.size(); ++i) {
    print(i == 0 ? "\n" : ",\n");
    print(to_json(*records[i], equality));
  }
  print("]}\n");
}

void print_as_table(const Database& database, const Records& records,
                    const std::vector<Task>& tasks, const Options& options) {
  WorkloadNames names{options.equality, {}};
  for (const Task& task : tasks) {
    names.tasks.try_emplace(hashes_of(task.key).under(options.equality), task.name);
  }
  print(to_string((options.failed ? failure_table : record_table)(database, records, names)));
  if (log::shows(log::Level::Detail)) {
    for (size_t i = 0; i < records.size(); ++i) {
      print(fmt::format("\nThe trace of row {}:\n{}\n", i + 1, printable(records[i]->trace)));
    }
  }
}

bool list_records(const Database& database, const Query& query, const std::vector<Task>& tasks,
                  const Options& options) {
  const size_t top = options.top.value_or(options.json || options.failed ? SIZE_MAX : table_top);
  Records shown;
  int64_t hidden = 0;
  for (const Records& group : (options.failed ? find_failed : find_best)(database, query)) {
    const auto count = static_cast<int64_t>(std::min(top, group.size()));
    shown.insert(shown.end(), group.begin(), group.begin() + count);
    hidden += std::ssize(group) - count;
  }
  if (options.json) {
    print_as_json(shown, options.equality);
  } else if (!shown.empty()) {
    print_as_table(database, shown, tasks, options);
  }
  if (hidden > 0 && !options.top) {
    log::note("{} not shown; --top K shows the best K of each", format_count(hidden, "record"));
  }
  return !shown.empty();
}

bool list_targets(const Database& database, const Query& query, const Options& options) {
  const std::vector<TargetSummary> summaries = summarize(database, query);
  if (options.json) {
    Json list = Json::array();
    for (const TargetSummary& summary : summaries) {
      list.push_back({{"target", json_of(summary.target)},
                      {"emulated", summary.emulated},
                      {"workloads", summary.workloads},
                      {"records", summary.records},
                      {"confirmed", summary.confirmed},
                      {"failed", summary.failed},
                      {"latest", format_date(summary.latest)}});
    }
    print_json({{"targets", list}});
  } else if (!summaries.empty()) {
    print(to_string(summary_table(summaries)));
  }
  return !summaries.empty();
}

void explain_misses(const Database& database, const Query& query, const Model& model,
                    const std::vector<Task>& tasks) {
  const Outline outline = outline_of(model, capabilities_of(*query.target));
  std::set<TensorId> in_place;
  for (const auto& [tensor, part] : outline.parts) {
    in_place.insert(part.whole);
  }
  for (const Task& task : tasks) {
    if (in_place.contains(task.output)) {
      log::note("  {}: it needs none, since its parts are written in place", task.name);
    } else if (look_up(database, hashes_of(task.key), query.equality, *query.target).empty()) {
      log::note("  {}: {}", task.name,
                explain_miss(database, task.key, query.equality, *query.target));
    }
  }
}

}  // namespace

Status run_query(const Options& options) {
  const std::optional<Model> model = model_of(options);
  const Database database(options.logs);
  const std::vector<Task> tasks = model ? tasks_of(*model, database, options) : std::vector<Task>();
  const Query query = query_of(options, tasks);
  if (options.summary ? list_targets(database, query, options)
                      : list_records(database, query, tasks, options)) {
    return Status::Done;
  }
  log::note("no {} matches", options.failed ? "failed trial" : "record");
  if (!options.failed && !options.summary) {
    if (model && query.target) {
      explain_misses(database, query, *model, tasks);
    }
    log::note("  --summary alone shows the targets that the logs have");
  }
  return Status::GateFailed;
}

}  // namespace whet::cli
