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
{more}
#ifdef __cplusplus
}}
#endif

#endif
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

std::string c_header(const Model& model, const Target& target, const LibraryObject& object) {
  const std::string& name = object.name;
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
  return fmt::format(
      fmt::runtime(layout), fmt::arg("more", object.declarations), fmt::arg("name", name),
      fmt::arg("NAME", capitals), fmt::arg("target", commented(to_string(target))),
      fmt::arg("input_count", model.inputs.size()), fmt::arg("output_count", model.outputs.size()),
      fmt::arg("ports", ports), fmt::arg("workspace", object.workspace_bytes),
      fmt::arg("bad_index", static_cast<int>(Status::IndexOutOfRange)),
      fmt::arg("bad_cpu", static_cast<int>(Status::UnsupportedCpu)));
}

}  // namespace whet
