#include "whet/plan/outline.h"

#include "decisions.h"

namespace whet {

std::map<TensorId, TensorId> Assignment::inputs() const {
  std::map<TensorId, TensorId> tensors;
  for (size_t number = 0; number < task.workload.parameters.size(); ++number) {
    if (!task.workload.parameters[number].constant) {
      tensors.emplace(static_cast<TensorId>(number), task.inputs[tensors.size()]);
    }
  }
  return tensors;
}

TensorId Assignment::output() const {
  return task.workload.tensor_of_stage(task.workload.stages.size() - 1);
}

const Layout* Assignment::output_layout() const {
  const auto found = interface.layouts.find(output());
  return found == interface.layouts.end() ? nullptr : &found->second;
}

TensorType Assignment::output_extent() const {
  TensorType type = task.workload.output_type();
  if (const Layout* layout = output_layout()) {
    type.shape = {layout->span()};
  }
  return type;
}

Outline outline_of(const Model& model, const Capabilities& capabilities) {
  Outline outline;
  for (const Task& task : model.tasks) {
    outline.assignments.push_back(alone(task));
  }
  // A part may start at any element.
  if (capabilities.argument_alignment == 1) {
    concatenate_in_place(outline, model);
  }
  if (capabilities.multiplied_bytes) {
    shift_signedness(outline, model, *capabilities.multiplied_bytes);
  }
  share_tables(outline);
  return outline;
}

std::vector<Writers> writers_of(const Model& model, const Outline& outline) {
  std::map<TensorId, Writers> by_tensor;
  for (size_t place = 0; place < outline.assignments.size(); ++place) {
    const TensorId output = outline.assignments[place].task.output;
    by_tensor[output].own = place;
    if (const auto part = outline.parts.find(output); part != outline.parts.end()) {
      by_tensor[part->second.whole].of_parts.push_back(place);
    }
  }
  std::vector<Writers> writers;
  writers.reserve(model.tasks.size());
  for (const Task& task : model.tasks) {
    writers.push_back(by_tensor.at(task.output));
  }
  return writers;
}

}  // namespace whet
