#include "onnx/site.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "whet/support/error.h"
#include "whet/workload/rewrite.h"
#include "whet/workload/sized.h"

namespace whet::onnx {
namespace {

/// Null if the node has no such attribute.
template <typename Kind>
const Kind* find_attribute(const Site& site, std::string_view name) {
  const auto found = site.node.attributes.find(name);
  if (found == site.node.attributes.end()) {
    return nullptr;
  }
  const Kind* value = std::get_if<Kind>(&found->second.value);
  if (value == nullptr) {
    throw UserError("the attribute '{}' has the wrong type", name);
  }
  site.attributes_read->emplace(name);
  return value;
}

template <typename Type>
Type attribute_of(const Site& site, std::string_view name, const std::optional<Type>& fallback) {
  const auto* value = find_attribute<Attribute>(site, name);
  if (value == nullptr) {
    if (!fallback) {
      throw UserError("the attribute '{}' is missing", name);
    }
    return *fallback;
  }
  if (!std::holds_alternative<Type>(*value)) {
    throw UserError("the attribute '{}' has the wrong type", name);
  }
  return std::get<Type>(*value);
}

/// Why a tensor is not a constant, in words.
std::string why_it_varies(const Graph& graph, TensorId tensor) {
  std::set<TensorId> sources = {tensor};
  for (auto source = sources.rbegin(); source != sources.rend(); ++source) {
    if (const std::optional<Stage>& stage = graph[*source].stage) {
      for (const Expr& read : loads_in(stage->body)) {
        sources.insert(read->access.tensor);
      }
    }
  }
  for (const Graph::Port& input : graph.inputs()) {
    if (sources.contains(input.value.tensor)) {
      return fmt::format("it depends on the model's input '{}'", input.name);
    }
  }
  const std::set<TensorId> arrivals = graph.flow().tensors_given();
  if (std::ranges::any_of(sources, [&](TensorId source) { return arrivals.contains(source); })) {
    return "it comes out of a loop, a branch or a choice by data";
  }
  const auto is_sized = [&](TensorId source) {
    const std::optional<Stage>& stage = graph[source].stage;
    return stage && !sized_indices_of(*stage).empty();
  };
  return std::ranges::any_of(sources, is_sized)
             ? "it depends on a run-time size in a way that whet cannot follow"
             : "it is too large to compute ahead";
}

Value rotated(const Value& value, bool leftward) {
  if (value.rank() < 3) {
    throw UserError("{} needs a batch, channels and at least one more dimension",
                    to_string(value.type));
  }
  Integers permutation = axes_from(0, value.rank());
  std::rotate(permutation.begin() + 1, leftward ? permutation.begin() + 2 : permutation.end() - 1,
              permutation.end());
  return Graph::transpose(value, permutation);
}

}  // namespace

bool Site::uses_output(size_t index) const {
  return index < node.outputs.size() && scope.is_used(node.outputs[index]);
}

const Value& Site::stored(size_t index) const {
  if (!has(index)) {
    throw UserError("its input {} is missing", index);
  }
  return *inputs[index];
}

std::optional<Value> Site::optional_input(size_t index) const {
  return has(index) ? std::optional(input(index)) : std::nullopt;
}

Inputs Site::all_inputs() const {
  Inputs values;
  for (size_t index = 0; index < inputs.size(); ++index) {
    values.push_back(optional_input(index));
  }
  return values;
}

Tensor Site::constant(size_t index) const {
  const Value value = input(index);
  std::optional<Tensor> tensor = graph().constant_of(value);
  if (!tensor) {
    throw UserError(
        "its input {} must be known when compiling, but {}\n"
        "  export the model with that value fixed{}",
        index, why_it_varies(graph(), value.tensor),
        graph().size_table().varies() ? ", or give --dim one value in place of a range" : "");
  }
  return *tensor;
}

Integers Site::constant_integers(size_t index) const {
  constexpr int64_t longest_list = 1 << 16;
  const Tensor tensor = constant(index);
  if (is_float(tensor.dtype()) || tensor.size() > longest_list) {
    throw UserError("its input {} must be a short list of integers, not {}", index,
                    to_string(tensor.type()));
  }
  return tensor.words();
}

Sizes Site::constant_sizes(size_t index) const {
  const Value value = input(index);
  const bool is_formula = !graph().is_constant(value) && !is_float(value.dtype());
  const std::optional<Sizes> sizes = is_formula ? graph().sizes_in(value) : std::nullopt;
  return sizes ? *sizes : constant_integers(index);
}

double Site::constant_number(size_t index) const {
  const Tensor tensor = constant(index);
  if (tensor.size() != 1) {
    throw UserError("its input {} must be one number, not {}", index, to_string(tensor.type()));
  }
  return tensor.number(0);
}

int64_t Site::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return attribute_of(*this, name, fallback);
}

bool Site::flag(std::string_view name, bool fallback) const {
  return integer(name, fallback ? 1 : 0) != 0;
}

double Site::number(std::string_view name, std::optional<double> fallback) const {
  return attribute_of(*this, name, fallback);
}

std::string Site::text(std::string_view name, const std::optional<std::string>& fallback) const {
  return attribute_of(*this, name, fallback);
}

Integers Site::integers(std::string_view name, const std::optional<Integers>& fallback) const {
  return attribute_of(*this, name, fallback);
}

std::vector<double> Site::numbers(std::string_view name) const {
  return attribute_of<std::vector<double>>(*this, name, std::nullopt);
}

std::optional<Tensor> Site::tensor(std::string_view name) const {
  const auto* stored = find_attribute<StoredTensor>(*this, name);
  return stored == nullptr ? std::nullopt : std::optional((*stored)());
}

std::vector<std::string> Site::texts(std::string_view name) const {
  const auto* list = find_attribute<AnyAttribute::Texts>(*this, name);
  return list == nullptr ? std::vector<std::string>() : *list;
}

const Model& Site::subgraph(std::string_view name) const {
  const auto* body = find_attribute<std::shared_ptr<const Model>>(*this, name);
  if (body == nullptr) {
    throw UserError("the attribute '{}' is missing", name);
  }
  return **body;
}

Attributes Site::passed_on(const std::vector<std::string_view>& names) const {
  Attributes present;
  for (const std::string_view name : names) {
    if (const auto* value = find_attribute<Attribute>(*this, name)) {
      present.emplace(name, *value);
    }
  }
  return present;
}

Integers Site::list(std::string_view attribute, size_t input) const {
  return has(input) ? constant_integers(input) : integers(attribute, Integers{});
}

Sizes Site::size_list(std::string_view attribute, size_t input) const {
  return has(input) ? constant_sizes(input) : integers(attribute, Integers{});
}

int64_t Site::axis(std::string_view name, int64_t fallback) const {
  return normalized_axis(integer(name, fallback), stored(0).rank());
}

void Site::ignore(std::string_view name, std::string_view /*reason*/) const {
  attributes_read->emplace(name);
}

void Site::refuse_unread() const {
  for (const auto& [name, value] : node.attributes) {
    if (!attributes_read->contains(name)) {
      throw UserError(
          "the attribute '{}' is not supported, and ignoring it could change the result\n"
          "  export the model without it, or convert it to another opset",
          name);
    }
  }
}

std::vector<Value> Site::apply_all(std::string_view name, Inputs operands, Attributes attributes,
                                   const std::optional<QuantizedType>& result_type) const {
  Call call{.inputs = std::move(operands), .attributes = std::move(attributes)};
  call.attributes.emplace("rounding", std::string("even"));
  const auto is_quantized = [](const auto& input) { return input && input->quantization; };
  if (result_type) {
    call.output_dtype = result_type->dtype;
    call.output_quantization = result_type->quantization;
  } else if (std::ranges::any_of(call.inputs, is_quantized)) {
    call.output_dtype = DType::F32;
  }
  return whet::apply(graph(), name, std::move(call));
}

Value Site::apply(std::string_view name, Inputs operands, Attributes attributes,
                  const std::optional<QuantizedType>& result_type) const {
  return apply_all(name, std::move(operands), std::move(attributes), result_type).front();
}

std::vector<Value> Site::move(std::string_view name, Inputs operands, Attributes attributes) const {
  Value& moved = operands.at(0).value();
  if (moved.quantization && moved.quantization->per_axis()) {
    moved = real(moved);
  }
  std::optional<QuantizedType> result_type;
  if (moved.quantization) {
    result_type = {moved.dtype(), *moved.quantization};
  }
  return apply_all(name, std::move(operands), std::move(attributes), result_type);
}

Value Site::real(const Value& value) const {
  return value.quantization ? apply("dequantize", {value}) : value;
}

Value Site::cast(const Value& value, DType dtype) const {
  return apply("cast", {value}, {{"to", std::string(long_name_of(dtype))}});
}

Value Site::reshape(const Value& value, const Sizes& shape) const {
  return move("reshape", {value}, {{"shape", shape}}).front();
}

Value Site::scalar(DType dtype, double value) const {
  dtype = is_float(dtype) ? DType::F32 : dtype;  // As every float constant of a model is.
  const Word word = literal(dtype, value)->literal;
  return graph().constant(Tensor::of_words({dtype, {}}, {&word, 1}));
}

Integers axes_from(int64_t first, int64_t rank) {
  Integers axes(std::max<int64_t>(rank - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Sizes as_matrix(const Sizes& shape, int64_t axis) {
  return {Sizes(shape.begin(), shape.begin() + axis).count(),
          Sizes(shape.begin() + axis, shape.end()).count()};
}

Value channels_last(const Value& value) {
  return rotated(value, true);
}

Value channels_first(const Value& value) {
  return rotated(value, false);
}

}  // namespace whet::onnx
