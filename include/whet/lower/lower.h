// From a schedule and the values of its constants to the loop IR.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "whet/lower/ir.h"
#include "whet/schedule/schedule.h"

namespace whet {

inline constexpr int64_t buffer_alignment = 64;
/// In values of the IR. LLVM would take many seconds over more, and a processor could not cache it.
inline constexpr size_t largest_function = 100'000;

/// An input or output that is not dense: its elements, seen in `shape`, are `strides` apart.
struct Storage {
  Shape shape;
  Shape strides;
};

using Storages = std::map<TensorId, Storage>;

/// The function takes the inputs, the output, `constants` and a workspace. The last two are aligned
/// to buffer_alignment.
struct Kernel {
  ir::Function function;
  std::string constants;  ///< In the order in which the function reads them.
  int64_t workspace_bytes = 0;
};

/// `constants` holds the values of the workload's constant parameters. Throws UserError if the
/// target lacks an intrinsic, or if the code or its scratch memory would be unreasonably large.
Kernel lower(const Schedule& schedule, std::span<const Tensor> constants, const Target& target,
             const Storages& storages = {}, size_t most_values = largest_function);

}  // namespace whet
