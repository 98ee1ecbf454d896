// On a GPU, a module is PTX and a list of launches, which the worker or a library starts in order.
#include "back_end.h"

#include "kernel.h"
#include "library.h"
#include "machine.h"

namespace whet::codegen {
namespace {

/// A launch that has no arguments yet.
struct LaunchPattern {
  Launch launch;
  std::vector<int> passed;  ///< Which of its function's arguments it takes.
};

std::vector<LaunchPattern> define_launches(llvm::Module& output, const ir::Function& function,
                                           size_t number, const Target& target) {
  std::vector<LaunchPattern> patterns;
  for (const ir::Instruction& instruction : function.body) {
    const auto& grid = std::get<ir::Launch>(instruction.action);
    const Launch launch{.kernel = fmt::format("kernel{}_{}", number, patterns.size()),
                        .blocks = static_cast<uint32_t>(grid.blocks),
                        .threads = static_cast<uint32_t>(grid.threads),
                        .shared_bytes = static_cast<uint32_t>(grid.shared_bytes)};
    patterns.push_back({launch, emit_launch(output, function, grid, target, launch.kernel)});
  }
  return patterns;
}

/// The status comes first in the workspace, and last among the arguments.
Launch launch_for(const LaunchPattern& pattern, const Module& module, uint32_t step) {
  Launch launch = pattern.launch;
  launch.step = step;
  for (const int argument : pattern.passed) {
    const auto& [buffer, offset] = std::get<Module::Call>(module.steps[step]).arguments[argument];
    Place place{buffer, offset.fixed()};
    if (place.buffer == module.workspace_buffer()) {
      place.offset += status_bytes;
    }
    launch.arguments.push_back(place);
  }
  launch.arguments.push_back({module.workspace_buffer()});
  return launch;
}

class GpuBackEnd final : public BackEnd {
 public:
  int64_t reserved_workspace_bytes() const override { return status_bytes; }

  /// The worker times the launches by itself, so they need no marks.
  std::vector<Launch> define_program(llvm::Module& output, const Module& module,
                                     const Target& target, Profiling /*profiling*/) const override {
    std::vector<std::vector<LaunchPattern>> of_function;
    for (const ir::Function& function : module.functions) {
      of_function.push_back(define_launches(output, function, of_function.size(), target));
    }
    std::vector<Launch> launches;
    for (uint32_t step = 0; step < module.steps.size(); ++step) {
      const size_t function = std::get<Module::Call>(module.steps[step]).function;
      for (const LaunchPattern& pattern : of_function[function]) {
        launches.push_back(launch_for(pattern, module, step));
      }
    }
    return launches;
  }

  Program make_image(llvm::Module& output, const Target& target) const override {
    return {.image = machine_code(output, target, Output::Assembly)};
  }

  Target caller_of(const Target& /*target*/) const override { return host_target(); }

  LibraryObject define_library(llvm::Module& output, LibraryContents contents) const override {
    auto& [target, module] = contents.editions.front();
    return define_gpu_library(output, std::move(module), target, contents.name);
  }
};

}  // namespace

const BackEnd& gpu_back_end() {
  static const GpuBackEnd back_end;
  return back_end;
}

}  // namespace whet::codegen
