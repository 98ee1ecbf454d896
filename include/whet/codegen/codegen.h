// From the loop IR to machine code. LLVM stays behind this header, and all of it is thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "whet/codegen/program.h"
#include "whet/lower/lower.h"

namespace whet {

struct Plan;

/// Kernels that run one after another, on the buffers of an EntryPoint.
struct Module {
  struct Call {
    size_t function = 0;
    std::vector<Place> arguments;
  };

  int inputs = 0;
  int outputs = 0;
  std::vector<ir::Function> functions;
  std::vector<Call> calls;
  Rope constants;
  int64_t workspace_bytes = 0;
  std::vector<int64_t> port_bytes;  ///< Of the inputs and outputs. Only a GPU's library needs them.

  int constants_buffer() const { return inputs + outputs; }
  int workspace_buffer() const { return inputs + outputs + 1; }
};

Module module_of(const Plan& plan);
/// A module of one call.
Module module_of(Kernel kernel);

enum class Profiling : uint8_t { Off, MarkCalls };

Program compile_program(Module module, const Target& target, Profiling profiling = Profiling::Off);

std::string emit_llvm(const Module& module, const Target& target);
std::string emit_assembly(const Module& module, const Target& target);

/// What the module needs on its target, where a GPU has its status too.
int64_t workspace_bytes_on(const Target& target, const Module& module);

}  // namespace whet
