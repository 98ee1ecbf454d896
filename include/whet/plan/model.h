#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "whet/graph/tasks.h"
#include "whet/support/deadline.h"

namespace whet {

/// All that is needed of a graph once it is cut into tasks. It holds no constant that they do not.
struct Model {
  struct Port {
    std::string name;
    TensorType type;  ///< At the largest sizes.
    std::optional<Quantization> quantization;
    TensorId tensor{};
    Sizes varying;  ///< As a Value has it.

    Sizes sizes() const { return varying.empty() ? Sizes(type.shape) : varying; }
    TensorType type_in(std::span<const int64_t> run) const { return {type.dtype, sizes().at(run)}; }
  };

  explicit Model(const Graph& graph);
  /// A part of a model by itself, with flat ports for what the tasks read and do not make, and for
  /// the tensors that are `wanted` of them.
  Model(std::vector<Task> part, std::span<const TensorId> wanted);

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Task> tasks;
  Flow flow;
  SizeTable sizes;

  /// Those in a compiled model's array: the given ones, their sums, and then any others that an
  /// output has.
  std::vector<NamedSize> listed_sizes() const;
  /// Whether a compiled model needs neither sizes nor state, and so has NAME_run.
  bool is_plain() const { return listed_sizes().empty() && flow.states.empty(); }
  /// Where each state starts in the caller's memory for them, and last where that ends.
  std::vector<int64_t> state_offsets() const;
  int64_t state_bytes() const { return state_offsets().back(); }
  /// Of all the tasks. A constant that several have counts for each.
  int64_t constant_bytes() const;
};

/// As "float32[(batch)x384]".
std::string to_string(const Model::Port& port);

/// The tensors among `alive` that the task reads, in order.
std::vector<Tensor> inputs_of(const Task& task, const std::map<TensorId, Tensor>& alive);

/// The outputs by the reference evaluator, task by task. Throws as that does. The model's sizes
/// are fixed, and its flow is empty.
std::vector<Tensor> evaluate(const Model& model, std::span<const Tensor> inputs,
                             const Deadline& deadline = {});

/// The places of the tasks that read each tensor. The caller, who reads the model's outputs, and
/// the flow have the place after the last task.
std::map<TensorId, std::vector<size_t>> readers_in(const Model& model);

/// The tasks that --task names, or all if it names none. Throws UserError for an unknown name.
std::vector<Task> select_tasks(std::vector<Task> tasks, std::span<const std::string> names);

/// The same model with its constants in memory, where a change to their files cannot reach them.
/// Throws UserError if one has changed already.
Model detached_from_files(Model model);

/// Gives back the memory that reading a task's constants from their file has taken.
void page_out_constants(const Task& task);

}  // namespace whet
