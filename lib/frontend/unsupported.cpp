#include "unsupported.h"

#include <vector>

#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet {

namespace {

/// Operators that say more about a file than that whet lacks them, known by how their names start.
struct Sign {
  std::string_view start;
  std::string_view meaning;
};

constexpr auto compiled_files = std::to_array<Sign>({
    {"custom edgetpu-custom-op", "Google's Edge TPU"},
    {"custom ethos-u", "Arm's Ethos-U, by Vela"},
    {"custom Neutron", "NXP's Neutron"},
    {"custom vsi-npu", "VeriSilicon's"},
    {"custom XC_", "XMOS's xcore"},
    {"custom DISPATCH_OP", "one of LiteRT's"},
    {"com.microsoft.EPContext", "that of an execution provider"},
});

constexpr auto remedies = std::to_array<Sign>({
    {"custom Flex",
     "those that start with Flex are TensorFlow's own: convert the model with the builtin "
     "operators alone"},
    {"custom ",
     "a custom operator is code that the file does not hold: export the model without it"},
    {"Sequence", "export the model with tensors in place of sequences, as by tracing it"},
    {"Random", "draw random numbers outside the model, and give them as an input"},
    {"RANDOM", "draw random numbers outside the model, and give them as an input"},
    {"", "cut the model before them, or export it with other operators"},
});

const Sign* first_among(std::span<const Sign> signs, const std::map<std::string, int64_t>& uses) {
  const auto found = std::ranges::find_if(signs, [&](const Sign& sign) {
    return std::ranges::any_of(uses,
                               [&](const auto& use) { return use.first.starts_with(sign.start); });
  });
  return found == signs.end() ? nullptr : &*found;
}

}  // namespace

void refuse_unsupported(const std::map<std::string, int64_t>& uses, std::string_view page) {
  if (uses.empty()) {
    return;
  }
  if (const Sign* npu = first_among(compiled_files, uses)) {
    throw UserError(
        "the file was compiled for an NPU ({}), and holds that processor's code in place of its "
        "layers\n  give whet the model that it was compiled from",
        npu->meaning);
  }
  std::vector<std::string> entries;
  entries.reserve(uses.size());
  for (const auto& [name, count] : uses) {
    entries.push_back(fmt::format("{} ({} {})", name, count, count == 1 ? "use" : "uses"));
  }
  throw UserError("unsupported {}: {}\n  {}\n  {} lists the supported ones",
                  uses.size() == 1 ? "operator" : "operators", join(entries, ", "),
                  first_among(remedies, uses)->meaning, page);
}

}  // namespace whet
