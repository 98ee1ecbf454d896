#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/format.h>

#include "whet/deploy/library.h"
#include "whet/support/text.h"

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
{ports}{sizes}
/* What {name}_workspace_size() returns, for a workspace that is allocated statically. */
#define {NAME}_WORKSPACE_BYTES {workspace}
/* The same for {name}_state_size(). */
#define {NAME}_STATE_BYTES {state}

/* What a call returns, if not 0. */
#define {NAME}_INDEX_OUT_OF_RANGE {bad_index} /* An input held an index outside its table. */
#define {NAME}_UNSUPPORTED_CPU {bad_cpu} /* Nothing was computed. */
#define {NAME}_SIZE_OUT_OF_RANGE {bad_size} /* Nothing was touched. */

#ifdef __cplusplus
extern "C" {{
#endif

/* JSON, with the inputs, the outputs, the sizes and the targets. */
const char* {name}_describe(void);
/* The target whose code this processor gets, or NULL if it can run none. */
const char* {name}_target(void);

size_t {name}_workspace_size(void);

/* The state is what one call hands to the next. It is aligned to 64 bytes, must be reset before the
   first call, and may be copied. */
size_t {name}_state_size(void);
void {name}_reset(void* state);

/* The workspace is aligned to 64 bytes and may hold anything. Calls that run at the same time each
   need their own. Inputs and outputs need only their element's alignment, and must not overlap.
   `sizes` and `state` may be NULL where there are none. */
int {name}_call(int64_t* sizes, void* state, const void* const* inputs, void* const* outputs,
    void* workspace);
{entry}{more}
#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view plain_entry = R"(/* The same, for short. */
int {name}_run(const void* const* inputs, void* const* outputs, void* workspace);
)";

constexpr std::string_view entry_with_sizes = R"(
/* What a call does first: it holds the given sizes to their ranges, and writes the others. So this
   tells how large the outputs will be, or at most can be. Returns 0 or {NAME}_SIZE_OUT_OF_RANGE. */
int {name}_resolve_sizes(int64_t* sizes);
)";

/// A stranger's text, unable to end a comment or continue a line.
std::string commented(std::string text) {
  for (size_t i = 0; i < text.size(); ++i) {
    const auto letter = static_cast<unsigned char>(text[i]);
    const bool is_product = i > 0 && std::isalnum(static_cast<unsigned char>(text[i - 1])) != 0 &&
                            std::isalnum(static_cast<unsigned char>(text[i + 1])) != 0;
    if (letter < ' ' || letter > '~' || (letter == '*' && !is_product) || letter == '\\' ||
        letter == '?') {
      text[i] = '_';
    }
  }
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

std::string in_capitals(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) {
    return std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  });
  return text;
}

std::string describe_sizes(const Model& model, const std::string& capitals) {
  const std::vector<NamedSize> sizes = model.listed_sizes();
  std::string text = fmt::format("\n#define {}_SIZE_COUNT {}\n", capitals, sizes.size());
  if (!sizes.empty()) {
    text +=
        "/* The place of each size in the array. Shapes and bytes above are at the largest sizes. "
        "*/\n";
  }
  std::set<std::string> taken{"COUNT", "OUT_OF_RANGE"};
  for (size_t place = 0; place < sizes.size(); ++place) {
    const auto& [name, value] = sizes[place];
    std::string macro = in_capitals(name);
    while (!taken.insert(macro).second) {
      macro += '_';
    }
    const std::string meaning =
        place < model.sizes.given().size()
            ? fmt::format("Given, from {} to {}", value.least(), value.most())
        : model.sizes.depends_on_data(value)
            ? fmt::format("Found by the call, at most {}", value.most())
            : "Written by the call: " + to_string(value);
    text +=
        fmt::format("#define {}_SIZE_{} {} /* {} */\n", capitals, macro, place, commented(meaning));
  }
  for (const auto& [one, other] : model.sizes.conditions()) {
    text += fmt::format("/* The sizes must make {} equal {}. */\n", commented(to_string(one)),
                        commented(to_string(other)));
  }
  return text;
}

std::string describe(const Model::Port& port, const std::string& prefix) {
  const TensorType& type = port.type;
  std::string text =
      fmt::format("\n/* \"{}\": {} */\n", commented(port.name), commented(to_string(port)));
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

std::string c_header(const Model& model, std::span<const Target> targets,
                     const LibraryObject& object) {
  const std::string& name = object.name;
  const std::string capitals = in_capitals(name);
  std::vector<std::string> labels(targets.size());
  std::ranges::transform(targets, labels.begin(),
                         [](const Target& each) { return to_string(each); });
  const std::string_view more_functions = model.listed_sizes().empty() ? "" : entry_with_sizes;
  const std::string entry =
      fmt::format(fmt::runtime(model.is_plain() ? plain_entry : more_functions),
                  fmt::arg("name", name), fmt::arg("NAME", capitals));
  std::string ports;
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    ports += describe(model.inputs[i], fmt::format("{}_INPUT_{}", capitals, i));
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    ports += describe(model.outputs[i], fmt::format("{}_OUTPUT_{}", capitals, i));
  }
  return fmt::format(
      fmt::runtime(layout), fmt::arg("more", object.declarations), fmt::arg("name", name),
      fmt::arg("NAME", capitals), fmt::arg("target", commented(join(labels, "; or "))),
      fmt::arg("entry", entry), fmt::arg("sizes", describe_sizes(model, capitals)),
      fmt::arg("bad_size", static_cast<int>(Status::SizeOutOfRange)),
      fmt::arg("input_count", model.inputs.size()), fmt::arg("output_count", model.outputs.size()),
      fmt::arg("ports", ports), fmt::arg("state", model.state_bytes()),
      fmt::arg("workspace", object.workspace_bytes),
      fmt::arg("bad_index", static_cast<int>(Status::IndexOutOfRange)),
      fmt::arg("bad_cpu", static_cast<int>(Status::UnsupportedCpu)));
}

}  // namespace whet
