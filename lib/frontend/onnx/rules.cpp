#include "onnx/rules.h"

#include <algorithm>
#include <map>

#include "whet/support/error.h"
#include "whet/support/text.h"

namespace whet::onnx {

const Rule* find_rule(std::string_view type) {
  static const std::map<std::string_view, Rule> rules = [] {
    std::map<std::string_view, Rule> by_type;
    for (const auto family : {elementwise_rules, layer_rules, movement_rules, quantized_rules,
                              resize_rules, source_rules, statistics_rules}) {
      for (const Rule& rule : family()) {
        by_type.emplace(rule.type, rule);
      }
    }
    return by_type;
  }();
  const auto found = rules.find(type);
  return found == rules.end() ? nullptr : &found->second;
}

void check_form(const Node& node) {
  const Rule& rule = *find_rule(node.type);
  if (node.inputs.size() > rule.most_inputs) {
    throw UserError("it has {} inputs, but takes at most {}", node.inputs.size(), rule.most_inputs);
  }
  const std::vector<std::string> known = split(rule.attributes, " ");
  const auto check = [&](const std::string& name, bool readable) {
    if (!readable || std::ranges::count(known, name) == 0) {
      throw UserError("the attribute '{}' is not supported", name);
    }
  };
  for (const auto& [name, value] : node.attributes) {
    check(name, true);
  }
  for (const auto& [name, tensor] : node.tensor_attributes) {
    check(name, name == "value");
  }
  for (const std::string& name : node.other_attributes) {
    check(name, false);
  }
}

}  // namespace whet::onnx
