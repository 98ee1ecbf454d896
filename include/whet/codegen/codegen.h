// From the loop IR to machine code. LLVM stays behind this header, and all of it is thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "whet/codegen/program.h"
#include "whet/graph/tasks.h"
#include "whet/lower/lower.h"

namespace whet {

struct Plan;

/// Kernels that run one after another, on the buffers of an EntryPoint.
struct Module {
  struct Call {
    size_t function = 0;
    std::vector<Place> arguments;  ///< All but the array of sizes, if there are any here.
    Sizes sizes;
    std::optional<SizeClass> size_class;  ///< Other runs skip the call.
  };

  int inputs = 0;
  int outputs = 0;
  std::vector<ir::Function> functions;
  std::vector<Call> calls;
  Rope constants;
  int64_t workspace_bytes = 0;
  std::vector<int64_t> port_bytes;  ///< Of the inputs and outputs. Only a GPU's library needs them.
  /// If any are given, the last input is an array of them, as i64.
  SizeTable size_table;
  Sizes listed_sizes;

  int constants_buffer() const { return inputs + outputs; }
  int workspace_buffer() const { return inputs + outputs + 1; }
};

Module module_of(const Plan& plan);
/// Modules that all have the same constants, in which nothing stands twice.
std::vector<Module> modules_of(std::span<const Plan* const> plans);
/// A module of one call.
Module module_of(Kernel kernel);

enum class Profiling : uint8_t { Off, MarkCalls };

Program compile_program(Module module, const Target& target, Profiling profiling = Profiling::Off);

std::string emit_llvm(const Module& module, const Target& target);
std::string emit_assembly(const Module& module, const Target& target);

/// What the module needs on its target, where a GPU has its status too.
int64_t workspace_bytes_on(const Target& target, const Module& module);

}  // namespace whet
