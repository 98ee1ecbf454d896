// From the loop IR to machine code. LLVM stays behind this header, and all of it is thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "whet/codegen/program.h"
#include "whet/graph/tasks.h"
#include "whet/lower/lower.h"

namespace whet {

struct Plan;

/// Kernels that run one after another, on the buffers of an EntryPoint.
struct Module {
  /// An offset in bytes into one of those buffers.
  struct Argument {
    int32_t buffer = 0;
    Size offset;
  };

  struct Call {
    size_t function = 0;
    std::vector<Argument> arguments;  ///< All but the array of sizes, if there are any here.
    Sizes sizes;
    std::optional<SizeClass> size_class;  ///< Other runs skip the call.
  };

  /// Its C function takes the inputs, an array of the numbers, the output and scratch memory.
  struct RoutineCall {
    std::string routine;
    std::vector<Argument> arguments;  ///< All but the array of numbers, if there are any here.
    Sizes numbers;
  };

  struct Measurement {
    Argument source;
    size_t variable = 0;
  };

  struct LoopStart {
    Size count;
    size_t counter = 0;
  };

  struct LoopEnd {};

  using Step = std::variant<Call, RoutineCall, Measurement, LoopStart, LoopEnd>;

  /// Some bytes of the state before the first call: the pattern, over and over.
  struct Filling {
    std::string pattern;
    int64_t bytes = 0;
  };

  int inputs = 0;
  int outputs = 0;  ///< The last may be those for the sizes and the state, in that order.
  std::vector<ir::Function> functions;
  std::vector<Step> steps;
  Rope constants;
  int64_t workspace_bytes = 0;
  std::vector<int64_t> port_bytes;  ///< Of the inputs and outputs. Only a GPU's library needs them.
  SizeTable size_table;
  /// An array of these, as i64, is an output that comes with the given ones in it.
  Sizes listed_sizes;
  std::vector<Filling> initial_state;

  bool has_sizes() const { return !listed_sizes.empty(); }
  bool has_state() const { return !initial_state.empty(); }
  int sizes_buffer() const { return state_buffer() - (has_state() ? 1 : 0); }
  int state_buffer() const { return inputs + outputs - 1; }
  int constants_buffer() const { return inputs + outputs; }
  int workspace_buffer() const { return inputs + outputs + 1; }
};

Module module_of(const Plan& plan);
/// Modules that all have the same constants, in which nothing stands twice.
std::vector<Module> modules_of(std::span<const Plan* const> plans);
/// A module of one call.
Module module_of(Kernel kernel);
/// The same for a routine, whose numbers are then its last input.
Module module_of(const RoutineCall& call);

enum class Profiling : uint8_t { Off, MarkCalls };

Program compile_program(Module module, const Target& target, Profiling profiling = Profiling::Off);

std::string emit_llvm(const Module& module, const Target& target);
std::string emit_assembly(const Module& module, const Target& target);

/// What the module needs on its target, where a GPU has its status too.
int64_t workspace_bytes_on(const Target& target, const Module& module);

}  // namespace whet
