#include "tflite/node.h"
#include "tflite/program.h"

namespace whet::tflite {

Value Variables::handle_of(Graph& graph, const std::string& name) {
  const auto [entry, is_new] = numbers_.emplace(name, variables_.size());
  if (is_new) {
    variables_.push_back({name});
  }
  return graph.constant(Tensor::of_words({DType::I32, {}}, {&entry->second, 1}));
}

Variables::Variable& Variables::variable_of(const Graph& graph, const Value& handle) {
  const std::optional<Tensor> known = graph.constant_of(handle);
  if (!known || known->type() != TensorType{DType::I32, {}} || known->word(0) < 0 ||
      known->word(0) >= std::ssize(variables_)) {
    throw UserError("its first input is no variable's handle");
  }
  return variables_[known->word(0)];
}

Value Variables::read(Graph& graph, const Value& handle, bool is_in_main,
                      const std::function<Tensor()>& declared,
                      const std::optional<Quantization>& quantization) {
  Variable& variable = variable_of(graph, handle);
  if (!is_in_main && changing_.contains(variable.name)) {
    throw UserError(
        "the variable '{}' changes, and so cannot be read inside a loop or a branch\n  read it "
        "before that",
        variable.name);
  }
  if (variable.latest) {
    return *variable.latest;
  }
  const Tensor initial = variable.initial ? *variable.initial : declared();
  if (!changing_.contains(variable.name)) {
    return graph.constant(initial);
  }
  variable.latest = variable.state = graph.state(variable.name, initial, quantization);
  return *variable.state;
}

void Variables::initialize(const Graph& graph, const Value& handle, const Value& value) {
  Variable& variable = variable_of(graph, handle);
  variable.initial = graph.constant_of(value);
  if (!variable.initial || variable.latest) {
    throw UserError("the variable '{}' must be given a constant, before it is used", variable.name);
  }
}

void Variables::assign(const Graph& graph, const Value& handle, const Value& value) {
  Variable& variable = variable_of(graph, handle);
  if (!changing_.contains(variable.name)) {
    throw UserError("its handle must come straight from a VAR_HANDLE");
  }
  variable.latest = value;
}

void Variables::finish(Graph& graph) const {
  for (const auto& [name, initial, state, latest] : variables_) {
    if (state && latest) {
      // A variable holds bytes, which each reader takes by its own quantization.
      Value next = *latest;
      next.quantization = state->quantization;
      graph.update(*state, next);
    }
  }
}

}  // namespace whet::tflite
