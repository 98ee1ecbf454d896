// All that there is to say about a compiled model, as one value. It owns or shares all that it
// holds, and nothing changes it: to give a step another kernel, make another plan.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "whet/lower/lower.h"
#include "whet/plan/outline.h"
#include "whet/plan/workspace.h"
#include "whet/schedule/trace.h"

namespace whet {

struct Plan {
  /// Memory that holds a tensor, or that a step works in.
  struct Buffer {
    enum class Kind : uint8_t {
      Input,
      Output,
      State,
      Constant,  ///< Among the weights, for a junction.
      Tensor,    ///< Between steps, in the workspace.
      Scratch,   ///< Of one step, in the workspace.
    };

    Kind kind = Kind::Scratch;
    std::string name;  ///< That of its port, or of the task that writes it.
    std::optional<TensorId> tensor;
    Lifetime lifetime;    ///< In places of the course. Outside the workspace, it is all of that.
    int64_t offset = 0;   ///< In the workspace, or in the state.
    size_t constant = 0;  ///< Which it is, if it is one.

    bool is_in_workspace() const { return kind == Kind::Tensor || kind == Kind::Scratch; }
  };

  /// Where a tensor starts.
  struct Location {
    size_t buffer = 0;
    Size offset;  ///< In bytes.
  };

  /// Weights as kernels read them. No two have the same bytes.
  struct Constant {
    Rope bytes;
    Hash hash;
    int64_t offset = 0;  ///< Among all the weights.
  };

  /// The call of a kernel, in the runs that its task is for. Numbers are places in the plan's
  /// lists.
  struct Step {
    Trace trace;
    size_t function = 0;

    // Its arguments, as ir::Signature has them.
    std::vector<Location> inputs;
    Location output;
    size_t constants = 0;
    size_t scratch = 0;
    std::vector<size_t> tables;
    std::vector<int64_t> leads;  ///< As its Implementation had them.

    /// Its own constants, and then its tables.
    std::vector<size_t> all_constants() const;
  };

  /// What one of the flow's junctions is handed. A loop needs nothing.
  struct Passage {
    std::vector<Location> inputs;
    Location output;  ///< Of a routine, as is the scratch.
    size_t scratch = 0;
  };

  /// A place in the order in which all happens.
  struct Moment {
    bool is_junction = false;
    size_t number = 0;  ///< Of the step, or of the junction.
  };

  Outline outline;
  Flow flow;
  std::vector<Moment> course;
  std::vector<Passage> passages;        ///< One for each junction.
  std::vector<Step> steps;              ///< One for each of the outline's assignments.
  std::vector<ir::Function> functions;  ///< No two are equal.
  std::vector<Constant> constants;
  /// The model's inputs, outputs and states, the flow's constants, and what is in the workspace.
  std::vector<Buffer> buffers;
  int64_t workspace_bytes = 0;
  std::vector<int64_t> state_offsets;  ///< As the model has them.
  SizeTable size_table;
  std::vector<NamedSize> listed_sizes;  ///< As the model has them.

  int64_t state_bytes() const { return state_offsets.back(); }
  /// All the constants, each at its offset.
  Rope weights() const;
  /// For each step, its place in the course.
  std::vector<size_t> moments_of_steps() const;
  /// A step's kernel by itself, as it was lowered.
  Kernel kernel_of(size_t step) const;
  /// Whether no later step overwrites any of a buffer in the workspace.
  bool lasts_to_the_end(const Buffer& buffer) const;
};

/// A schedule for an assignment, and what lowering made of it.
struct Implementation {
  Trace trace;
  Kernel kernel;
  /// If these are given, the output may overwrite inputs that die: see ir::leads_of().
  std::vector<int64_t> leads;
};

/// `implementations` has one for each assignment of the model's outline.
Plan make_plan(const Model& model, Outline outline, std::vector<Implementation> implementations);

}  // namespace whet
