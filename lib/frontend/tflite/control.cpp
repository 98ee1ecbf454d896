// Operators that call subgraphs, and those on variables.
#include "whet/graph/control.h"

#include <numeric>

#include "loops.h"
#include "tflite/node.h"

namespace whet::tflite {
namespace {

using namespace format;

Values all_inputs(const Node& node) {
  Values values;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    values.push_back(node.input(index));
  }
  return values;
}

Values choose(const Node& node) {
  const auto& options = node.options<IfOptions>();
  const Values inputs = all_inputs(node);
  const auto through = [&](int64_t subgraph) {
    return [&, subgraph] {
      return node.program().call(node.graph(), subgraph, std::span(inputs).subspan(1));
    };
  };
  return branch(node.graph(), node.input(0), through(options.if_true()),
                through(options.if_false()));
}

Value test(Program& program, Graph& graph, int64_t subgraph, std::span<const Value> arguments) {
  return program.call(graph, subgraph, arguments, std::array{size_t{0}}).front();
}

/// The places of the inputs that a subgraph reads at all.
std::vector<size_t> inputs_read_by(const Subgraph& subgraph) {
  const Integers outputs = integers_of(subgraph.outputs());
  std::set<int64_t> read(outputs.begin(), outputs.end());
  for (size_t number = 0; number < VectorLength(subgraph.operators()); ++number) {
    std::ranges::copy(integers_of(subgraph.operators()->Get(number)->inputs()),
                      std::inserter(read, read.end()));
  }
  std::vector<size_t> places;
  for (size_t place = 0; const int64_t input : integers_of(subgraph.inputs())) {
    if (read.contains(input)) {
      places.push_back(place);
    }
    ++place;
  }
  return places;
}

/// A WhileLoop's body ends with the test for the next round.
Values round_of(Program& program, const WhileOptions& options, Graph& graph,
                std::span<const Value> carried, std::span<const size_t> wanted) {
  const bool is_tested = std::ranges::count(wanted, 0) > 0;
  std::vector<size_t> places =
      is_tested ? inputs_read_by(program.subgraph(options.condition())) : std::vector<size_t>();
  for (const size_t result : wanted) {
    if (result > 0) {
      places.push_back(result - 1);
    }
  }
  Values next(carried.begin(), carried.end());
  const Values computed = program.call(graph, options.body(), carried, places);
  for (size_t i = 0; i < places.size(); ++i) {
    next.at(places[i]) = computed[i];
  }
  Values results;
  for (const size_t result : wanted) {
    results.push_back(result > 0 ? next[result - 1]
                                 : test(program, graph, options.condition(), next));
  }
  return results;
}

Values loop(const Node& node) {
  const auto& options = node.options<WhileOptions>();
  Program& program = node.program();
  WhileLoop loop{.carried = all_inputs(node)};
  const Integers inputs = integers_of(program.subgraph(options.body()).inputs());
  const Integers outputs = integers_of(program.subgraph(options.body()).outputs());
  if (inputs.size() != loop.carried.size() || outputs.size() != inputs.size()) {
    throw UserError("it carries {} values, but its body takes {} and gives {}", loop.carried.size(),
                    inputs.size(), outputs.size());
  }
  std::ranges::transform(inputs, outputs, std::back_inserter(loop.is_unchanged), std::equal_to());
  loop.condition = test(program, node.graph(), options.condition(), loop.carried);
  loop.body = [&](Graph& graph, std::span<const Value> arguments, std::span<const size_t> wanted) {
    return round_of(program, options, graph, arguments.last(inputs.size()), wanted);
  };
  return build_loop(node.graph(), loop);
}

Values read_variable(const Node& node) {
  const int64_t output = node.output(0);
  return {node.program().variables().read(
      node.graph(), node.input(0), node.program().is_in_main(),
      [&] { return node.tensors().zeros(output); }, node.tensors().quantization(output))};
}

Values assign_variable(const Node& node) {
  Program& program = node.program();
  if (program.is_initializing()) {
    program.variables().initialize(node.graph(), node.input(0), node.input(1));
  } else if (program.is_in_main()) {
    program.variables().assign(node.graph(), node.input(0), node.input(1));
  } else {
    throw UserError(
        "a variable cannot be assigned inside a loop or a branch\n  assign it after that");
  }
  return {};
}

Values call_once(const Node& node) {
  node.program().initialize_with(node.options<CallOnceOptions>().subgraph());
  return {};
}

Values handle(const Node& node) {
  return {node.program().variables().handle_of(node.graph(), variable_name_of(node.stored()))};
}

}  // namespace

std::string variable_name_of(const Operator& handle) {
  const VarHandleOptions* options = handle.options_as<VarHandleOptions>();
  if (options == nullptr) {
    return "";
  }
  const std::string container = GetString(options->container());
  return container + (container.empty() ? "" : "/") + GetString(options->name());
}

Translations control_translations() {
  using enum Builtin;
  return {
      {ASSIGN_VARIABLE, assign_variable}, {CALL_ONCE, call_once}, {IF, choose},
      {READ_VARIABLE, read_variable},     {VAR_HANDLE, handle},   {WHILE, loop},
  };
}

}  // namespace whet::tflite
