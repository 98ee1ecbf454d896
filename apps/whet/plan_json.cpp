#include "plan_json.h"

#include <nlohmann/json.hpp>

#include "whet/report/plan.h"
#include "whet/support/cases.h"

namespace whet::cli {
namespace {

/// A number, or else a formula.
Json size_json(const Size& size) {
  return size.is_fixed() ? Json(size.fixed()) : Json(to_string(size));
}

Json location_json(const Plan::Location& location) {
  return {{"buffer", location.buffer}, {"offset", size_json(location.offset)}};
}

Json locations_json(std::span<const Plan::Location> locations) {
  Json list = Json::array();
  std::ranges::transform(locations, std::back_inserter(list), location_json);
  return list;
}

Json junction_json(const Plan& plan, size_t number) {
  const Plan::Passage& passage = plan.passages[number];
  const Json inputs = locations_json(passage.inputs);
  return match(
      plan.flow.junctions[number],
      [&](const RoutineCall& call) -> Json {
        return {{"routine", call.routine->name},
                {"inputs", inputs},
                {"output", location_json(passage.output)},
                {"scratch", passage.scratch}};
      },
      [&](const Measurement& use) -> Json {
        return {{"measure", plan.size_table.variables()[use.variable].name}, {"inputs", inputs}};
      },
      [&](LoopStart start) -> Json {
        const Repetition& loop = plan.flow.loops[start.loop];
        return {{"repeat", size_json(loop.count)}, {"counter", loop.counter.name}};
      },
      [&](LoopEnd end) -> Json { return {{"end", plan.flow.loops[end.loop].counter.name}}; });
}

Json step_json(const Plan::Step& step, const Assignment& assignment) {
  Json output = location_json(step.output);
  if (const Layout* layout = assignment.output_layout()) {
    output["layout"] = {{"shape", layout->shape}, {"strides", layout->strides}};
  }
  if (assignment.interface.flipped.contains(assignment.output())) {
    output["flipped"] = true;
  }
  return {{"task", assignment.task.name},
          {"kernel", step.function},
          {"inputs", locations_json(step.inputs)},
          {"output", output},
          {"scratch", step.scratch},
          {"constants", step.all_constants()},
          {"trace", to_string(step.trace)}};
}

Json buffer_json(const Plan::Buffer& buffer) {
  Json object{
      {"kind", to_string(buffer.kind)}, {"name", buffer.name}, {"bytes", buffer.lifetime.bytes}};
  if (buffer.is_in_workspace()) {
    object.update({{"offset", buffer.offset},
                   {"first", buffer.lifetime.first},
                   {"last", buffer.lifetime.last}});
  }
  return object;
}

}  // namespace

Json json_of(const Plan& plan) {
  Json steps = Json::array();
  for (const auto& [is_junction, number] : plan.course) {
    steps.push_back(is_junction ? junction_json(plan, number)
                                : step_json(plan.steps[number], plan.outline.assignments[number]));
  }
  Json buffers = Json::array();
  for (const Plan::Buffer& buffer : plan.buffers) {
    buffers.push_back(buffer_json(buffer));
  }
  Json constants = Json::array();
  for (const auto& [bytes, hash, offset] : plan.constants) {
    constants.push_back({{"bytes", bytes.size()}, {"offset", offset}, {"hash", hash.hex()}});
  }
  return {{"steps", steps},
          {"buffers", buffers},
          {"constants", constants},
          {"weight_bytes", plan.weights().size()},
          {"workspace_bytes", plan.workspace_bytes},
          {"state_bytes", plan.state_bytes()}};
}

}  // namespace whet::cli
