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
  /// Memory that the caller provides.
  struct Buffer {
    enum class Kind : uint8_t {
      Input,
      Output,
      Tensor,   ///< Between steps, in the workspace.
      Scratch,  ///< Of one step, in the workspace.
    };

    Kind kind = Kind::Scratch;
    std::string name;  ///< That of its port, or of the task that writes it.
    std::optional<TensorId> tensor;
    Lifetime lifetime;   ///< A port's is the whole run.
    int64_t offset = 0;  ///< In the workspace.

    bool is_in_workspace() const { return kind == Kind::Tensor || kind == Kind::Scratch; }
  };

  /// Where a tensor starts.
  struct Location {
    size_t buffer = 0;
    int64_t offset = 0;  ///< In bytes.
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

    /// Its own constants, and then its tables.
    std::vector<size_t> all_constants() const;
  };

  Outline outline;
  std::vector<Step> steps;              ///< One for each of the outline's assignments.
  std::vector<ir::Function> functions;  ///< No two are equal.
  std::vector<Constant> constants;
  /// The model's inputs, then its outputs, then what is in the workspace.
  std::vector<Buffer> buffers;
  int64_t workspace_bytes = 0;
  SizeTable size_table;
  std::vector<NamedSize> listed_sizes;  ///< As the model has them.

  /// All the constants, each at its offset.
  Rope weights() const;
  /// A step's kernel by itself, as it was lowered.
  Kernel kernel_of(size_t step) const;
  /// Whether no later step overwrites any of a buffer in the workspace.
  bool lasts_to_the_end(const Buffer& buffer) const;
};

/// A schedule for an assignment, and what lowering made of it.
struct Implementation {
  Trace trace;
  Kernel kernel;
};

/// `implementations` has one for each assignment of the model's outline.
Plan make_plan(const Model& model, Outline outline, std::vector<Implementation> implementations);

}  // namespace whet
