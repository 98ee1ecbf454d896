// A TFLite file as a whole: its subgraphs, which call each other, and the variables that they
// share.
#pragma once

#include <map>
#include <set>
#include <span>

#include "schema_generated.h"
#include "whet/graph/graph.h"

namespace whet::tflite {

class Tensors;

/// The resources that VAR_HANDLE names. A handle is a constant with a variable's number.
class Variables {
 public:
  Value handle_of(Graph& graph, const std::string& name);
  /// Says that the model assigns the variable in its calls, which makes it state.
  void expect_assignment(const std::string& name) { changing_.insert(name); }

  /// `declared` is what a variable holds that nothing has assigned.
  Value read(Graph& graph, const Value& handle, bool is_in_main,
             const std::function<Tensor()>& declared,
             const std::optional<Quantization>& quantization);
  /// Only a constant can be an initial value.
  void initialize(const Graph& graph, const Value& handle, const Value& value);
  void assign(const Graph& graph, const Value& handle, const Value& value);
  /// Hands the last value of each to the next call.
  void finish(Graph& graph) const;

 private:
  struct Variable {
    std::string name;
    std::optional<Tensor> initial;
    std::optional<Value> state;  ///< As the call found it, if it has read that.
    std::optional<Value> latest;
  };

  Variable& variable_of(const Graph& graph, const Value& handle);

  std::vector<Variable> variables_;
  std::map<std::string, int64_t> numbers_;
  std::set<std::string> changing_;
};

class Program {
 public:
  /// Throws UserError unless the file is sound as far as its structure goes.
  explicit Program(Bytes file);

  const format::Model& model() const { return model_; }
  const format::Subgraph& subgraph(int64_t number) const;
  Variables& variables() { return variables_; }

  /// Throws UserError for the operators of a subgraph that whet lacks, all at once.
  void check_support(int64_t number = 0) const;
  /// Translates the first subgraph, whose inputs `tensors` has.
  void run_main(Graph& graph, Tensors& tensors);
  /// Translates what the `wanted` outputs of another one need, and returns those.
  std::vector<Value> call(Graph& graph, int64_t number, std::span<const Value> arguments,
                          std::span<const size_t> wanted);
  /// The same for all its outputs.
  std::vector<Value> call(Graph& graph, int64_t number, std::span<const Value> arguments);
  /// Takes the assignments of a subgraph as the variables' initial values.
  void initialize_with(int64_t number);

  bool is_initializing() const { return is_initializing_; }
  /// Whether the operator at hand is one of the first subgraph's.
  bool is_in_main() const { return callers_.size() == 1; }

 private:
  /// Without `outputs`, every operator is translated.
  void run(Graph& graph, int64_t number, Tensors& tensors,
           const std::optional<std::vector<int64_t>>& outputs);
  void find_assignments();

  Bytes file_;
  const format::Model& model_;
  Variables variables_;
  std::vector<int64_t> callers_;  ///< The subgraphs that are being translated.
  int64_t operators_translated_ = 0;
  bool is_initializing_ = false;
};

}  // namespace whet::tflite
