#include <algorithm>

#include "decisions.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

/// An input of a concatenation, as it lies in the result.
struct Berth {
  int64_t offset = 0;  ///< In bytes.
  Layout layout;
};

using Berths = std::map<TensorId, Berth>;

/// If the task only lays its inputs side by side along its last axis, their places; else nothing.
Berths berths_of(const Task& task) {
  const Stage& stage = task.workload.stages.back();
  if (task.workload.stages.size() > 1 || stage.reduces() || !task.constants.empty() ||
      stage.shape.empty() || task.inputs.size() < 2 || task.depends_on_sizes()) {
    return {};
  }
  Berths berths;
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
    berths[task.inputs[static_cast<size_t>(access.tensor)]] = {start * size_of(node->type),
                                                               {shape, dense_strides(stage.shape)}};
    start += shape.back();
  }
  const bool is_whole = start == stage.shape.back() && berths.size() == loads_in(stage.body).size();
  return is_whole ? berths : Berths();
}

/// Whether the task's innermost axes are a row of the berth, so that its stores need no division.
bool writes_rows(const Task& task, const Berth& berth) {
  const Workload& workload = task.workload;
  if (task.depends_on_sizes()) {
    return false;
  }
  const Shape& axes =
      (workload.has_epilogue() ? workload.stages[workload.anchor()] : workload.stages.back()).shape;
  const Shape& shape = berth.layout.shape;
  return shape.size() == 1 || (flatten(axes_over(axes), axes) % shape.back()).is_affine();
}

/// Whether the task can read the tensor in its berth, with no division. A product reads its input
/// many times, and is quicker with a dense one.
bool reads_rows(const Assignment& reader, TensorId tensor, const Berth& berth) {
  const std::map<TensorId, TensorId> inputs = reader.inputs();
  for (const Stage& stage : reader.task.workload.stages) {
    for (const Expr& read : loads_in(stage.body)) {
      const Access& access = read->access;
      if (inputs.contains(access.tensor) && inputs.at(access.tensor) == tensor &&
          (is_product(stage) || access.is_gather() ||
           !(access.offset() % berth.layout.shape.back()).is_affine())) {
        return false;
      }
    }
  }
  return !reader.task.depends_on_sizes();
}

void move_into(Assignment& assignment, TensorId tensor, const Berth& berth) {
  for (const auto& [parameter, input] : assignment.inputs()) {
    if (input == tensor) {
      assignment.interface.layouts[parameter] = berth.layout;
    }
  }
  if (assignment.task.output == tensor) {
    assignment.interface.layouts[assignment.output()] = berth.layout;
  }
}

}  // namespace

void concatenate_in_place(Outline& outline, const Model& model) {
  std::vector<Assignment>& assignments = outline.assignments;
  const std::map<TensorId, std::vector<size_t>> readers = readers_in(model);
  // Of the tensors that could be parts: a concatenation is never a part of another.
  std::map<TensorId, size_t> producers;
  std::set<TensorId> wholes;
  for (size_t place = 0; place < assignments.size(); ++place) {
    const Task& task = assignments[place].task;
    const auto can_move = [&](const Berths::value_type& entry) {
      const auto can_follow = [&](size_t reader) {
        return reader == place || (reader < assignments.size() &&
                                   reads_rows(assignments[reader], entry.first, entry.second));
      };
      const auto& [tensor, berth] = entry;
      return producers.contains(tensor) &&
             assignments[producers.at(tensor)].task.section == task.section &&
             writes_rows(assignments[producers.at(tensor)].task, berth) &&
             std::ranges::all_of(readers.at(tensor), can_follow);
    };
    // What lies in a state or a carry must not be written before its time.
    const Berths berths = outline.parts.contains(task.output) ? Berths() : berths_of(task);
    if (berths.empty()) {
      producers[task.output] = place;
    } else if (std::ranges::all_of(berths, can_move)) {
      wholes.insert(task.output);
      for (const auto& [tensor, berth] : berths) {
        move_into(assignments[producers.extract(tensor).mapped()], tensor, berth);
        for (const size_t reader : readers.at(tensor)) {
          move_into(assignments[reader], tensor, berth);
        }
        outline.parts[tensor] = {task.output, berth.offset};
      }
    }
  }
  std::erase_if(assignments,
                [&](const Assignment& each) { return wholes.contains(each.task.output); });
}

}  // namespace whet
