#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "whet/deploy/library.h"

namespace whet {
namespace {

constexpr std::string_view layout = R"(/* Written by whet. Target: {target} */
#ifndef {NAME}_WHET_H
#define {NAME}_WHET_H

#include <stddef.h>
#include <stdint.h>

/* Tensors are dense and row-major. A quantized element q stands for SCALE * (q - ZERO_POINT). */
#define {NAME}_INPUT_COUNT {input_count}
#define {NAME}_OUTPUT_COUNT {output_count}
{ports}
/* What {name}_workspace_size() returns, for a workspace that is allocated statically. */
#define {NAME}_WORKSPACE_BYTES {workspace}

/* What {name}_run() returns, if not 0. */
#define {NAME}_INDEX_OUT_OF_RANGE {bad_index} /* An input held an index outside its table. */
#define {NAME}_UNSUPPORTED_CPU {bad_cpu} /* Nothing was computed. */

#ifdef __cplusplus
extern "C" {{
#endif

size_t {name}_workspace_size(void);

/* The workspace is aligned to 64 bytes and may hold anything. Calls that run at the same time each
   need their own. Inputs and outputs need only their element's alignment, and must not overlap. */
int {name}_run(const void* const* inputs, void* const* outputs, void* workspace);
{gpu}
#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view gpu_layout = R"(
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

/// A stranger's text, unable to end a comment or continue a line.
std::string commented(std::string text) {
  std::ranges::replace_if(
      text,
      [](unsigned char letter) {
        return letter < ' ' || letter > '~' || letter == '*' || letter == '\\' || letter == '?';
      },
      '_');
  return text;
}

std::string c_type(DType type) {
  if (type == DType::F32) {
    return "float";
  }
  if (type == DType::F16) {
    return "uint16_t";  // C has no portable type but that of the bits.
  }
  return fmt::format("{}_t", long_name_of(type == DType::Bool ? DType::U8 : type));
}

std::string describe(const Model::Port& port, const std::string& prefix) {
  const TensorType& type = port.type;
  std::string text = fmt::format("\n/* \"{}\": {} */\n", commented(port.name), to_string(type));
  const auto define = [&](std::string_view what, const auto& value) {
    text += fmt::format("#define {}_{} {}\n", prefix, what, value);
  };
  define("TYPE", c_type(type.dtype));
  define("RANK", type.shape.size());
  define("SHAPE",
         fmt::format("{{{}}}", fmt::join(type.shape.empty() ? Shape{1} : type.shape, ", ")));
  define("ELEMENTS", type.elements());
  define("BYTES", type.bytes());
  if (port.quantization && port.quantization->per_axis()) {
    define("QUANTIZED_AXIS", port.quantization->axis);
    define("SCALES", fmt::format("{{{:.8e}f}}", fmt::join(port.quantization->scales, "f, ")));
    define("ZERO_POINTS", fmt::format("{{{}}}", fmt::join(port.quantization->zero_points, ", ")));
  } else if (port.quantization) {
    define("SCALE", fmt::format("{:.8e}f", port.quantization->scales.front()));
    define("ZERO_POINT", fmt::format("({})", port.quantization->zero_points.front()));
  }
  return text;
}

}  // namespace

std::string c_header(const Model& model, const Target& target, const std::string& name,
                     int64_t workspace_bytes) {
  std::string capitals = name;
  std::ranges::transform(name, capitals.begin(), [](unsigned char letter) {
    return static_cast<char>(std::toupper(letter));
  });
  std::string ports;
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    ports += describe(model.inputs[i], fmt::format("{}_INPUT_{}", capitals, i));
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    ports += describe(model.outputs[i], fmt::format("{}_OUTPUT_{}", capitals, i));
  }
  const std::string gpu =
      fmt::format(fmt::runtime(target.is_gpu() ? gpu_layout : ""), fmt::arg("name", name),
                  fmt::arg("NAME", capitals), fmt::arg("workspace", workspace_bytes),
                  fmt::arg("no_gpu", static_cast<int>(Status::NoGpu)),
                  fmt::arg("gpu_failure", static_cast<int>(Status::GpuFailure)),
                  fmt::arg("misaligned", static_cast<int>(Status::Misaligned)));
  return fmt::format(fmt::runtime(layout), fmt::arg("gpu", gpu), fmt::arg("name", name),
                     fmt::arg("NAME", capitals), fmt::arg("target", commented(to_string(target))),
                     fmt::arg("input_count", model.inputs.size()),
                     fmt::arg("output_count", model.outputs.size()), fmt::arg("ports", ports),
                     fmt::arg("workspace", target.is_gpu() ? 0 : workspace_bytes),
                     fmt::arg("bad_index", static_cast<int>(Status::IndexOutOfRange)),
                     fmt::arg("bad_cpu", static_cast<int>(Status::UnsupportedCpu)));
}

}  // namespace whet
