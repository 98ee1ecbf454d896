#include "whet/report/tasks.h"

#include <nlohmann/json.hpp>

#include "commands.h"
#include "output.h"
#include "plan_json.h"
#include "setting.h"
#include "whet/report/plan.h"

namespace whet::cli {
namespace {

Json json_of(const std::vector<Model::Port>& ports) {
  Json list = Json::array();
  for (const Model::Port& port : ports) {
    list.push_back({{"name", port.name},
                    {"dtype", long_name_of(port.type.dtype)},
                    {"shape", port.type.shape}});
  }
  return list;
}

Json json_of(const Model& model, const TaskGroup& group, const Selection& selection,
             Equality equality) {
  const Task& task = model.tasks[group.front()];
  Json constants = Json::array();
  for (size_t i = 0; i < task.workload.parameters.size(); ++i) {
    if (task.workload.parameters[i].constant) {
      constants.push_back(task.workload.name_of(static_cast<TensorId>(i)));
    }
  }
  return {{"name", task.name},
          {"workload", hashes_of(task.key).under(equality).hex()},
          {"count", group.size()},
          {"constants", constants},
          {"match", to_string(selection.candidate.match)},
          {"explanation", describe(selection)},
          {"operations", task.operations()},
          {"text", task.key.text}};
}

}  // namespace

Status run_tasks(const Options& options) {
  const Setting setting(options);
  const Model& model = setting.model;
  const std::vector<TaskGroup> groups = group_tasks(model.tasks, options.equality);
  std::optional<Build> build;
  std::vector<Selection> of_tasks(model.tasks.size(), {.miss = "no log was given"});
  if (options.plan) {
    build = build_model(model, setting.source());
  }
  if (!options.logs.empty()) {
    of_tasks = build ? by_task(*build) : select_schedules(model, setting.source());
  }
  std::vector<Selection> selections;
  selections.reserve(groups.size());
  for (const TaskGroup& group : groups) {
    selections.push_back(worst_of(group, of_tasks));
  }

  if (!options.json) {
    selections.resize(options.logs.empty() ? 0 : selections.size());
    print(to_string(task_table(model, groups, options.equality, selections)));
    print(build ? "\n" + to_string(build->plan) : "");
    return Status::Done;
  }
  Json tasks = Json::array();
  for (size_t i = 0; i < groups.size(); ++i) {
    tasks.push_back(json_of(model, groups[i], selections[i], options.equality));
  }
  Json result{
      {"tasks", tasks}, {"inputs", json_of(model.inputs)}, {"outputs", json_of(model.outputs)}};
  if (build) {
    result["plan"] = cli::json_of(build->plan);
  }
  print_json(result);
  return Status::Done;
}

}  // namespace whet::cli
