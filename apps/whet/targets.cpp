#include <nlohmann/json.hpp>

#include "commands.h"
#include "output.h"
#include "whet/report/table.h"
#include "whet/report/units.h"
#include "whet/support/error.h"
#include "whet/target/presets.h"

namespace whet::cli {
namespace {

Json named_json_of(std::string_view name, const Target& target) {
  Json object{{"name", name}, {"string", to_string(target)}};
  object.update(json_of(target));
  return object;
}

Table describe(std::string_view name, const Target& target) {
  const Resources resources = resources_of(target);
  return {{{std::string(name)}, {to_string(target)}},
          {{"  features", to_string(target.features)},
           {"  vectors", fmt::format("{} registers of {} bits", resources.vector_registers,
                                     8 * resources.vector_bytes)},
           {"  caches", fmt::format("{} and {} assumed", format_bytes(resources.l1_bytes),
                                    format_bytes(resources.l2_bytes))}}};
}

Table preset_table() {
  Table table{{{"preset"}, {"machine"}, {"CPU"}}, {}};
  for (const Preset& preset : presets()) {
    table.rows.push_back(
        {std::string(preset.name), std::string(preset.description), parse_target(preset.name).cpu});
  }
  return table;
}

}  // namespace

Status run_targets(const Options& options) {
  const Target target = target_of(machines_of(options));
  if (options.json && !options.targets.empty()) {
    print_json({{"target", named_json_of(options.targets.front(), target)}});
  } else if (options.json) {
    Json list = Json::array();
    for (const Preset& preset : presets()) {
      list.push_back(named_json_of(preset.name, parse_target(preset.name)));
    }
    print_json({{"host", named_json_of("host", target)}, {"presets", list}});
  } else if (!options.targets.empty()) {
    print(to_string(describe("target", target)));
  } else {
    print(to_string(describe("host", target)) + "\n" + to_string(preset_table()));
  }
  return Status::Done;
}

}  // namespace whet::cli
