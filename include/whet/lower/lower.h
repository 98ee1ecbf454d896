// From a schedule and the values of its constants to the loop IR.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "whet/lower/interface.h"
#include "whet/lower/ir.h"
#include "whet/schedule/schedule.h"

namespace whet {

inline constexpr int64_t buffer_alignment = 64;
/// In values of the IR. LLVM would take many seconds over more, and a processor could not cache it.
inline constexpr size_t largest_function = 100'000;

/// Its constants, each table and its workspace are to be aligned to buffer_alignment.
struct Kernel {
  ir::Function function;
  Rope constants;            ///< In the order in which the function reads them.
  std::vector<Rope> tables;  ///< Those that are arguments of their own.
  int64_t workspace_bytes = 0;
};

/// Whether lowering folds the constant into the code, since all its elements are the same.
bool is_uniform(const Tensor& constant);

/// `constants` holds the values of the workload's constant parameters. Throws UserError if the
/// target lacks an intrinsic, or if the code or its scratch memory would be unreasonably large.
/// Throws OutOfTime if it is still packing constants at the deadline.
Kernel lower(const Schedule& schedule, std::span<const Tensor> constants, const Target& target,
             const Interface& interface = {}, size_t most_values = largest_function,
             const Deadline& deadline = {});

}  // namespace whet
