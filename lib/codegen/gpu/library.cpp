// The library's code is runtime/cuda.c. This writes the data that tells it of one model.
#include "library.h"

#include <map>

#include <llvm/IR/Module.h>

#include "exported.h"
#include "routines.h"
#include "symbols.h"
#include "weights.h"
#include "whet/support/arithmetic.h"
#include "whet/support/error.h"
#include "whet/target/gpu.h"

namespace whet::codegen {
namespace {

/// What the header has beside the functions of every library.
constexpr std::string_view declarations_layout = R"(
/* The first call loads the CUDA driver, and puts the kernels and the weights on a GPU: in the
   caller's current context, or else in the primary context of the first GPU. {name}_run() takes
   host memory and ignores its workspace. Its first call allocates one on the GPU, with room for the
   inputs and outputs. Calls from several threads take turns. */
#define {NAME}_NO_GPU {no_gpu} /* There is no CUDA driver, or it finds no GPU. */
#define {NAME}_GPU_FAILURE {gpu_failure} /* The GPU is too old, is out of memory, or has failed. */
#define {NAME}_MISALIGNED {misaligned} /* Nothing was computed. */

#define {NAME}_DEVICE_WORKSPACE_BYTES {workspace}
size_t {name}_device_workspace_size(void);

/* Puts the model's kernels in a CUstream or cudaStream_t, and does not wait for them. The arrays are
   in host memory. What they point to and the workspace are on the GPU, aligned to 16 bytes. A model
   that looks up indices leaves 0 or {NAME}_INDEX_OUT_OF_RANGE in the workspace's first int32_t. */
int {name}_run_on_device(const void* const* inputs, void* const* outputs, void* workspace,
                         void* stream);

/* Waits for the GPU, and frees all that the model holds there. A later call starts afresh. */
void {name}_release(void);
)";

std::string declarations(const std::string& name, int64_t workspace_bytes) {
  return fmt::format(fmt::runtime(declarations_layout), fmt::arg("name", name),
                     fmt::arg("NAME", llvm::StringRef(name).upper()),
                     fmt::arg("workspace", workspace_bytes),
                     fmt::arg("no_gpu", static_cast<int>(Status::NoGpu)),
                     fmt::arg("gpu_failure", static_cast<int>(Status::GpuFailure)),
                     fmt::arg("misaligned", static_cast<int>(Status::Misaligned)));
}

bool can_fail(const Module& module) {
  return std::ranges::any_of(module.functions, [](const ir::Function& function) {
    return ir::any_of(function.body, [](const ir::Instruction& instruction) {
      return std::holds_alternative<ir::Fail>(instruction.action);
    });
  });
}

/// One allocation on the GPU, the arena, has the workspace and then a copy of each port.
void define_ports(Routines& cuda, const Module& module, int64_t workspace_bytes) {
  ensure(std::ssize(module.port_bytes) == module.inputs + module.outputs,
         "the sizes of a module's ports are unknown");
  std::vector<Routines::Struct> ports;
  int64_t end = round_up(workspace_bytes, buffer_alignment);
  for (const int64_t bytes : module.port_bytes) {
    ports.push_back({end, bytes});
    end += round_up(bytes, buffer_alignment);
  }
  cuda.define("input_count", module.inputs);
  cuda.define("output_count", module.outputs);
  cuda.define_array("ports", ports);
  cuda.define("arena_bytes", end);
}

void define_launches(Routines& cuda, std::span<const Launch> launches) {
  std::map<std::string, int64_t> kernel_numbers;
  std::vector<Routines::Struct> kernels;
  std::vector<Routines::Struct> starts;
  std::vector<Routines::Struct> places;
  for (const Launch& launch : launches) {
    const auto [number, is_new] = kernel_numbers.try_emplace(launch.kernel, std::ssize(kernels));
    if (is_new) {
      kernels.push_back({launch.kernel, launch.blocks, launch.threads, launch.shared_bytes});
    }
    starts.push_back({number->second, std::ssize(places), std::ssize(launch.arguments)});
    for (const auto& [buffer, offset] : launch.arguments) {
      places.push_back({buffer, offset});
    }
  }
  cuda.define("kernel_count", std::ssize(kernels));
  cuda.define_array("kernels", kernels);
  cuda.define("launch_count", std::ssize(starts));
  cuda.define_array("launches", starts);
  cuda.define_array("places", places);
}

/// NAME_target and NAME_call. A GPU's library has one target, and neither sizes nor state.
void define_choice(llvm::Module& output, const Target& target, const std::string& name) {
  Builder builder(output.getContext());
  begin_optional(builder, output, name + "_target", builder.getPtrTy());
  builder.CreateRet(optional_text(output, name + "_target", to_string(target)));
  const Values given = arguments_of(begin_optional(
      builder, output, name + "_call", builder.getInt32Ty(), parameters_of_call(builder)));
  builder.CreateRet(builder.CreateCall(output.getFunction(name + "_run"),
                                       Values(given.begin() + 2, given.end())));
}

}  // namespace

LibraryObject define_gpu_library(llvm::Module& output, Module module, const Target& target,
                                 const std::string& name) {
  const int64_t workspace_bytes = workspace_bytes_on(target, module);
  define_size(output, name + "_workspace_size", 0);
  define_size(output, name + "_device_workspace_size", workspace_bytes);

  Routines cuda(output, "cuda");
  for (const char* function : {"run", "run_on_device", "release"}) {
    cuda.export_as(function, name + "_" + function);
  }
  define_choice(output, target, name);
  cuda.define("argument_alignment", gpu::widest_access);
  cuda.define("can_fail", int64_t{can_fail(module)});
  define_ports(cuda, module, workspace_bytes);

  Program program = compile_program(std::move(module), target);
  if (program.constants.empty()) {
    program.constants = Rope(std::string(1, '\0'));  // The driver allocates no less.
  }
  cuda.define("weights", llvm::cast<llvm::Constant>(define_weights(output)));
  cuda.define("weight_bytes", program.constants.size());
  cuda.define("ptx", program.image);
  define_launches(cuda, program.launches);
  return {.name = name,
          .weights = program.constants,
          .declarations = declarations(name, workspace_bytes),
          .stand_in = program};
}

}  // namespace whet::codegen
