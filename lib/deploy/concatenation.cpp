#include "concatenation.h"

#include <algorithm>

#include "whet/workload/rewrite.h"

namespace whet {
namespace {

/// If the task only lays its inputs side by side along its last axis, their places; else nothing.
std::map<TensorId, Part> parts_of(const Task& task) {
  const Stage& stage = task.workload.stages.back();
  if (task.workload.stages.size() > 1 || stage.reduces() || !task.constants.empty() ||
      stage.shape.empty() || task.inputs.size() < 2) {
    return {};
  }
  std::map<TensorId, Part> parts;
  int64_t start = 0;
  for (const Expr& node : post_order(stage.body)) {
    if (node->op == Op::Literal) {
      continue;
    }
    const Access& access = node->access;
    Indices element = axes_over(stage.shape);
    element.back() = element.back() - start;
    const Shape shape = access.shape();
    if (node->op != Op::Load || !access.fill || access.indices() != element ||
        !std::equal(shape.begin(), shape.end() - 1, stage.shape.begin())) {
      return {};
    }
    parts[task.inputs[static_cast<size_t>(access.tensor)]] = {
        &task, start * size_of(node->type), {shape, dense_strides(stage.shape)}};
    start += shape.back();
  }
  const bool is_whole = start == stage.shape.back() && parts.size() == loads_in(stage.body).size();
  return is_whole ? parts : std::map<TensorId, Part>();
}

/// Whether the task's innermost axis is a row of the part, so that its stores need no division.
bool writes_rows(const Task& task, const Part& part) {
  const Shape& axes = task.workload.stages[task.workload.anchor()].shape;
  return parts_of(task).empty() && (part.storage.shape.size() == 1 ||
                                    (!axes.empty() && axes.back() == part.storage.shape.back()));
}

}  // namespace

std::map<TensorId, Part> parts_in_place(const Model& model) {
  std::map<TensorId, const Task*> producers;
  std::map<TensorId, int> readers;
  for (const Task& task : model.tasks) {
    producers[task.output] = &task;
    for (const TensorId input : task.inputs) {
      ++readers[input];
    }
  }
  for (const Model::Port& port : model.outputs) {
    ++readers[port.tensor];
  }
  const auto can_move = [&](const std::pair<const TensorId, Part>& entry) {
    const auto& [tensor, part] = entry;
    return readers[tensor] == 1 && producers.contains(tensor) &&
           writes_rows(*producers[tensor], part);
  };
  std::map<TensorId, Part> all;
  for (const Task& task : model.tasks) {
    if (std::map<TensorId, Part> parts = parts_of(task); std::ranges::all_of(parts, can_move)) {
      all.merge(parts);
    }
  }
  return all;
}

}  // namespace whet
