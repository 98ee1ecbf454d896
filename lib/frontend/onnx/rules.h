// How each ONNX operator becomes operators of the table, a family to a file.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "onnx/site.h"

namespace whet::onnx {

using Results = std::vector<Value>;
using Translation = std::function<Results(const Site&)>;

inline constexpr size_t any_number = SIZE_MAX;

/// A node with an input or attribute that its rule does not list is refused, so a later opset
/// cannot change a meaning unnoticed.
struct Rule {
  std::string_view type;
  size_t most_inputs = 1;
  std::string_view attributes;  ///< Separated by spaces.
  Translation translate;
};

std::vector<Rule> elementwise_rules();
std::vector<Rule> layer_rules();
std::vector<Rule> movement_rules();
std::vector<Rule> quantized_rules();
std::vector<Rule> resize_rules();
std::vector<Rule> source_rules();
std::vector<Rule> statistics_rules();

/// A convolution's or pool's strides, dilations and padding, under the table's names.
Attributes window_of(const Site& site);

/// Null if the operator is not supported.
const Rule* find_rule(std::string_view type);

/// Throws UserError if a supported node has an input or attribute that its rule does not list.
void check_form(const Node& node);

}  // namespace whet::onnx
