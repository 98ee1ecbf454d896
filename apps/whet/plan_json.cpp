#include "plan_json.h"

#include <nlohmann/json.hpp>

#include "whet/report/plan.h"

namespace whet::cli {
namespace {

Json location_json(const Plan::Location& location) {
  return {{"buffer", location.buffer}, {"offset", location.offset}};
}

Json step_json(const Plan::Step& step, const Assignment& assignment) {
  Json inputs = Json::array();
  for (const Plan::Location& input : step.inputs) {
    inputs.push_back(location_json(input));
  }
  Json output = location_json(step.output);
  if (const Layout* layout = assignment.output_layout()) {
    output["layout"] = {{"shape", layout->shape}, {"strides", layout->strides}};
  }
  if (assignment.interface.flipped.contains(assignment.output())) {
    output["flipped"] = true;
  }
  return {{"task", assignment.task.name},
          {"kernel", step.function},
          {"inputs", inputs},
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
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    steps.push_back(step_json(plan.steps[i], plan.outline.assignments[i]));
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
          {"workspace_bytes", plan.workspace_bytes}};
}

}  // namespace whet::cli
