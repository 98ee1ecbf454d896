// What is decided about a model before any schedule is: which tasks get a kernel, and how each
// meets the others. Tuning starts from this, so it times the kernels that will ship.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "whet/lower/interface.h"
#include "whet/plan/model.h"
#include "whet/target/capabilities.h"

namespace whet {

/// A task that gets a kernel, with what the rest of the model asks of that kernel.
struct Assignment {
  Task task;
  Interface interface;

  /// The model's tensors that it reads, by their numbers in the workload.
  std::map<TensorId, TensorId> inputs() const;
  /// Its number in the workload.
  TensorId output() const;
  /// Null if the output is dense.
  const Layout* output_layout() const;
  /// What the kernel is handed for its output: all from the first element to the last.
  TensorType output_extent() const;
};

/// Where a tensor lies inside another, which may itself be a part.
struct Part {
  TensorId whole{};
  Size offset;  ///< In bytes. That of a row moves from round to round.
};

struct Outline {
  /// In the order in which they run. A concatenation whose inputs are all parts of it has none.
  std::vector<Assignment> assignments;
  std::map<TensorId, Part> parts;
  std::set<TensorId> flipped;  ///< Tensors of bytes that are kept in the other signedness.
};

Outline outline_of(const Model& model, const Capabilities& capabilities);

/// The places of the assignments that write a task's output.
struct Writers {
  std::optional<size_t> own;
  std::vector<size_t> of_parts;  ///< If it has none of its own.
};

/// For each of the model's tasks.
std::vector<Writers> writers_of(const Model& model, const Outline& outline);

/// The assignment of a task as if it were a whole model.
inline Assignment alone(Task task) {
  return {.task = std::move(task)};
}

}  // namespace whet
