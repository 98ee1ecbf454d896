#include "tflite/node.h"

#include <algorithm>

#include "whet/support/text.h"

namespace whet::tflite {

Node::Node(Graph& graph, Program& program, Tensors& tensors, const format::Operator& stored)
    : graph_(graph),
      program_(program),
      tensors_(tensors),
      stored_(stored),
      outputs_(integers_of(stored.outputs())) {
  for (const int64_t index : integers_of(stored.inputs())) {
    inputs_.push_back(index == -1 ? std::nullopt : std::optional(tensors.value(index)));
  }
}

int64_t Node::output(size_t index) const {
  if (index >= outputs_.size()) {
    throw UserError("its output {} is missing", index);
  }
  return outputs_[index];
}

void Node::update(size_t index, const Value& value) const {
  tensors_.assign(integers_of(stored_.inputs()).at(index),
                  graph_.reshape(value, input(index).sizes()));
}

const Value& Node::input(size_t index) const {
  if (index >= inputs_.size() || !inputs_[index]) {
    throw UserError("its input {} is missing", index);
  }
  return *inputs_[index];
}

std::optional<Value> Node::optional_input(size_t index) const {
  return index < inputs_.size() ? inputs_[index] : std::nullopt;
}

Tensor Node::constant(size_t index) const {
  std::optional<Tensor> known = graph_.constant_of(input(index));
  if (!known) {
    throw UserError("its input {} depends on data{}, but must be known when compiling", index,
                    graph_.size_table().varies() ? " or on a run-time size" : "");
  }
  return *std::move(known);
}

Integers Node::integers(size_t index) const {
  const Tensor known = constant(index);
  if (known.dtype() != DType::I32 && known.dtype() != DType::I64) {
    throw UserError("its input {} is {}, but must be integers", index, to_string(known.type()));
  }
  Integers words = known.words();
  // No size or index is larger, and the translations' arithmetic then cannot overflow.
  for (int64_t& word : words) {
    word = std::clamp(word, min_of(DType::I32), max_of(DType::I32));
  }
  return words;
}

Sizes Node::sizes(size_t index) const {
  const bool is_formula = !graph_.is_constant(input(index)) && !is_float(input(index).dtype());
  const std::optional<Sizes> known = is_formula ? graph_.sizes_in(input(index)) : std::nullopt;
  return known ? *known : integers(index);
}

int64_t Node::integer(size_t index) const {
  const Integers words = integers(index);
  if (words.size() != 1) {
    throw UserError("its input {} has {} values, but must have one", index, words.size());
  }
  return words[0];
}

Value Node::compute(std::string_view name, Inputs inputs, Attributes attributes) const {
  return apply(graph_, name,
               {.inputs = std::move(inputs),
                .attributes = std::move(attributes),
                .output_dtype = output_dtype(),
                .output_quantization = tensors_.quantization(output(0))})[0];
}

Values Node::move(std::string_view name, Inputs inputs, Attributes attributes) const {
  for (std::optional<Value>& value : inputs) {
    if (value && value->dtype() == output_dtype()) {
      value->quantization = tensors_.quantization(output(0));
    }
  }
  return apply(graph_, name, {std::move(inputs), std::move(attributes)});
}

Value Node::step(std::string_view name, Inputs inputs, Attributes attributes) const {
  return steps(name, std::move(inputs), std::move(attributes))[0];
}

Values Node::steps(std::string_view name, Inputs inputs, Attributes attributes) const {
  return apply(graph_, name, {std::move(inputs), std::move(attributes)});
}

const flatbuffers::Table* Node::empty_table() {
  static const flatbuffers::DetachedBuffer buffer = [] {
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(flatbuffers::Offset<flatbuffers::Table>(builder.EndTable(builder.StartTable())));
    return builder.Release();
  }();
  return flatbuffers::GetRoot<flatbuffers::Table>(buffer.data());
}

std::string activation_name(format::Activation activation) {
  if (activation < format::Activation::NONE || activation > format::Activation::RELU6) {
    throw UserError("the fused activation {} ({}) is not supported", static_cast<int>(activation),
                    EnumNameActivation(activation));
  }
  return lower_case(EnumNameActivation(activation));
}

Value activated(const Node& node, const Value& value, format::Activation activation) {
  switch (activation) {
    case format::Activation::NONE: return value;
    case format::Activation::RELU_N1_TO_1:
      return node.compute("clip", {value}, {{"min", -1.0}, {"max", 1.0}});
    default: return node.compute(activation_name(activation), {value});
  }
}

}  // namespace whet::tflite
