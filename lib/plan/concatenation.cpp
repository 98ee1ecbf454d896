#include <algorithm>

#include "decisions.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

/// An input of a concatenation, as it lies in the result.
struct Slot {
  int64_t offset = 0;  ///< In bytes.
  Layout layout;
};

using Slots = std::map<TensorId, Slot>;

/// If the task only lays its inputs side by side along its last axis, their places; else nothing.
Slots slots_of(const Task& task) {
  const Stage& stage = task.workload.stages.back();
  if (task.workload.stages.size() > 1 || stage.reduces() || !task.constants.empty() ||
      stage.shape.empty() || task.inputs.size() < 2) {
    return {};
  }
  Slots slots;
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
    slots[task.inputs[static_cast<size_t>(access.tensor)]] = {start * size_of(node->type),
                                                              {shape, dense_strides(stage.shape)}};
    start += shape.back();
  }
  const bool is_whole = start == stage.shape.back() && slots.size() == loads_in(stage.body).size();
  return is_whole ? slots : Slots();
}

/// Whether the task's innermost axis is a row of the slot, so that its stores need no division.
bool writes_rows(const Task& task, const Slot& slot) {
  const Shape& axes = task.workload.stages[task.workload.anchor()].shape;
  const Shape& shape = slot.layout.shape;
  return shape.size() == 1 || (!axes.empty() && axes.back() == shape.back());
}

}  // namespace

void concatenate_in_place(Outline& outline, const Model& model) {
  const std::map<TensorId, std::vector<size_t>> readers = readers_in(model);
  // Of the tensors that could be parts: a concatenation is never a part of another.
  std::map<TensorId, Assignment*> producers;
  const auto can_move = [&](const Slots::value_type& entry) {
    const auto& [tensor, slot] = entry;
    return readers.at(tensor).size() == 1 && producers.contains(tensor) &&
           writes_rows(producers.at(tensor)->task, slot);
  };
  for (Assignment& assignment : outline.assignments) {
    const Slots slots = slots_of(assignment.task);
    if (slots.empty()) {
      producers[assignment.task.output] = &assignment;
    } else if (std::ranges::all_of(slots, can_move)) {
      for (const auto& [tensor, slot] : slots) {
        Assignment& producer = *producers.at(tensor);
        producer.interface.layouts[producer.output()] = slot.layout;
        outline.parts[tensor] = {assignment.task.output, slot.offset};
      }
    }
  }
  // Only its concatenation reads a part.
  std::erase_if(outline.assignments, [&](const Assignment& assignment) {
    const std::vector<TensorId>& inputs = assignment.task.inputs;
    return !inputs.empty() && outline.parts.contains(inputs.front());
  });
}

}  // namespace whet
