// One node, as the rule that translates it sees it.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "axes.h"
#include "onnx/scope.h"

namespace whet::onnx {

using Integers = std::vector<int64_t>;
using Inputs = std::vector<std::optional<Value>>;

/// The type and quantization of integers that stand for floats.
struct QuantizedType {
  DType dtype = DType::U8;
  Quantization quantization;
};

/// Every accessor throws UserError if the node lacks what is asked for. Those for attributes note
/// what was read, and refuse_unread() rejects the rest. So a rule reads or ignore()s each attribute
/// of its operator, on every path.
struct Site {
  Scope& scope;
  const Node& node;
  Inputs inputs;
  /// How the result will be quantized, if that is all that happens to it. A rule may do so itself.
  std::optional<QuantizedType> destination;
  /// The version of the standard whose meaning the node has.
  int64_t opset = node.opset;
  /// Shared with the copies through which one rule uses another.
  std::shared_ptr<std::set<std::string>> attributes_read =
      std::make_shared<std::set<std::string>>();
  /// The QLinear operators accumulate in 32 bits, whereas a float operator's sums cannot wrap.
  bool sums_wrap = false;

  Graph& graph() const { return scope.graph(); }
  bool uses_output(size_t index) const;

  bool has(size_t index) const { return index < inputs.size() && inputs[index].has_value(); }
  /// An input as the scope holds it, which may be quantized.
  const Value& stored(size_t index) const;
  /// An input as ONNX types it.
  Value input(size_t index) const { return real(stored(index)); }
  std::optional<Value> optional_input(size_t index) const;
  Inputs all_inputs() const;
  /// An input that must be known when compiling.
  Tensor constant(size_t index) const;
  Integers constant_integers(size_t index) const;
  /// The same for integers that may follow from run-time sizes.
  Sizes constant_sizes(size_t index) const;
  double constant_number(size_t index) const;

  bool has_attribute(std::string_view name) const { return node.attributes.contains(name); }
  /// Without a fallback, the attribute is required.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const;
  double number(std::string_view name, std::optional<double> fallback = {}) const;
  std::string text(std::string_view name, const std::optional<std::string>& fallback = {}) const;
  Integers integers(std::string_view name, const std::optional<Integers>& fallback = {}) const;
  std::vector<double> numbers(std::string_view name) const;
  std::optional<Tensor> tensor(std::string_view name) const;
  /// Empty if the node has none.
  std::vector<std::string> texts(std::string_view name) const;
  const Model& subgraph(std::string_view name) const;
  /// Those of `names` that the node has, for an operator of the table with the same defaults.
  Attributes passed_on(const std::vector<std::string_view>& names) const;
  /// A list that is an attribute in older opsets and an input in newer ones; empty if neither.
  Integers list(std::string_view attribute, size_t input) const;
  Sizes size_list(std::string_view attribute, size_t input) const;
  /// An attribute that is a dimension of the first input, counted from its start.
  int64_t axis(std::string_view name, int64_t fallback) const;
  /// Accepts an attribute that cannot change whet's result. `reason` tells the code's reader why.
  void ignore(std::string_view name, std::string_view reason) const;
  /// Throws UserError for an attribute that was neither read nor ignored.
  void refuse_unread() const;

  /// An operator of the table. Quantized operands give floats, or else what `result_type` says.
  std::vector<Value> apply_all(std::string_view name, Inputs operands, Attributes attributes,
                               const std::optional<QuantizedType>& result_type = {}) const;
  Value apply(std::string_view name, Inputs operands, Attributes attributes = {},
              const std::optional<QuantizedType>& result_type = {}) const;
  /// For an operator that only moves or picks elements of its first operand, which therefore
  /// keeps its quantization.
  std::vector<Value> move(std::string_view name, Inputs operands, Attributes attributes) const;

  Value real(const Value& value) const;
  Value cast(const Value& value, DType dtype) const;
  Value reshape(const Value& value, const Sizes& shape) const;
  Value scalar(DType dtype, double value) const;
};

/// `first`, and the axes after it.
Integers axes_from(int64_t first, int64_t rank);
/// The shape with the dimensions before `axis` joined, and likewise the rest.
Sizes as_matrix(const Sizes& shape, int64_t axis);

/// Views between ONNX's batch x channels x positions and whet's batch x positions x channels.
Value channels_last(const Value& value);
Value channels_first(const Value& value);

}  // namespace whet::onnx
