// Operators that have subgraphs.
#include "axes.h"
#include "loops.h"
#include "onnx/bodies.h"
#include "onnx/rules.h"
#include "whet/graph/control.h"

namespace whet::onnx {
namespace {

/// Without those that its subgraphs capture.
size_t own_inputs_of(const Site& site) {
  return site.inputs.size() - site.node.captured.size();
}

Results translate_if(const Site& site) {
  const auto through = [&](const Model& body) {
    return [&] { return call(site, body, site.graph(), captured_by(site)); };
  };
  return branch(site.graph(), site.input(0), through(site.subgraph("then_branch")),
                through(site.subgraph("else_branch")));
}

/// Whether an output is an input, perhaps by way of an Identity.
bool hands_on(const Model& body, const Port& input, const Port& output) {
  return output.name == input.name || std::ranges::any_of(body.nodes, [&](const Node& node) {
           return node.type == "Identity" && node.inputs == std::vector{input.name} &&
                  node.outputs == std::vector{output.name};
         });
}

Results translate_loop(const Site& site) {
  constexpr size_t first_carried = 2;
  const Model& body = site.subgraph("body");
  const size_t inputs = own_inputs_of(site);
  if (inputs < first_carried || body.inputs.size() != inputs || body.outputs.size() + 1 < inputs) {
    throw UserError("it has {} inputs, but its body takes {} and gives {}", inputs,
                    body.inputs.size(), body.outputs.size());
  }
  WhileLoop loop{.most_rounds = site.optional_input(0),
                 .condition = site.optional_input(1),
                 .captured = captured_by(site),
                 .series = body.outputs.size() + 1 - inputs};
  for (size_t index = first_carried; index < inputs; ++index) {
    loop.carried.push_back(as_argument(site, index, body.inputs[index]));
    loop.is_unchanged.push_back(hands_on(body, body.inputs[index], body.outputs[index - 1]));
  }
  loop.body = [&](Graph& graph, std::span<const Value> arguments, std::span<const size_t> wanted) {
    return call(site, body, graph, arguments, wanted);
  };
  return build_loop(site.graph(), loop);
}

/// The view in which a dimension has moved, and the others have kept their order.
Value with_axis_moved(const Value& value, int64_t from, int64_t to) {
  Integers order = axes_from(0, value.rank());
  order.erase(order.begin() + normalized_axis(from, value.rank()));
  order.insert(order.begin() + normalized_axis(to, value.rank()),
               normalized_axis(from, value.rank()));
  return Graph::transpose(value, order);
}

/// A list with a number for each series, which is 0 by default.
Integers for_each_series(const Site& site, std::string_view attribute, size_t count) {
  const Integers list = site.integers(attribute, Integers(count));
  if (list.size() != count) {
    throw UserError("'{}' has {} entries, but must have {}", attribute, list.size(), count);
  }
  return list;
}

Results translate_scan(const Site& site) {
  constexpr int64_t first_opset_without_batches = 9;
  if (site.opset < first_opset_without_batches) {
    throw UserError(
        "the Scan of opset 8 is not supported\n  convert the model with onnx.version_converter");
  }
  const Model& body = site.subgraph("body");
  const size_t inputs = own_inputs_of(site);
  const int64_t scanned = site.integer("num_scan_inputs");
  if (scanned < 1 || std::cmp_greater(scanned, inputs) || body.inputs.size() != inputs ||
      body.outputs.size() + scanned < inputs) {
    throw UserError("it scans {} of {} inputs, but its body takes {} and gives {}", scanned, inputs,
                    body.inputs.size(), body.outputs.size());
  }
  const size_t carried = inputs - scanned;
  const Integers axes = for_each_series(site, "scan_input_axes", scanned);
  const Integers directions = for_each_series(site, "scan_input_directions", scanned);
  const Integers result_axes =
      for_each_series(site, "scan_output_axes", body.outputs.size() - carried);
  const Integers result_directions =
      for_each_series(site, "scan_output_directions", result_axes.size());
  Graph::Round start;
  for (size_t index = 0; index < inputs; ++index) {
    const Value value = as_argument(site, index, body.inputs[index]);
    if (index < carried) {
      start.carried.push_back(value);
    } else {
      start.series.push_back(
          {with_axis_moved(value, axes[index - carried], 0), directions[index - carried] != 0});
    }
  }
  const auto round = [&](const Size& /*number*/, const Graph::Round& given) {
    std::vector<Value> arguments = given.carried;
    std::ranges::transform(given.series, std::back_inserter(arguments), &Graph::Series::value);
    std::ranges::copy(captured_by(site), std::back_inserter(arguments));
    Graph::Round next{call(site, body, site.graph(), arguments)};
    for (size_t index = carried; index < next.carried.size(); ++index) {
      next.series.push_back({next.carried[index], result_directions[index - carried] != 0});
    }
    next.carried.resize(carried);
    return next;
  };
  const Graph::Round end = site.graph().repeat(start.series.front().value.size(0), start, round);
  Results results = end.carried;
  for (const Graph::Series& series : end.series) {
    results.push_back(with_axis_moved(series.value, 0, result_axes[results.size() - carried]));
  }
  return results;
}

}  // namespace

std::vector<Rule> control_rules() {
  return {
      {"If", any_number, translate_if},
      {"Loop", any_number, translate_loop},
      {"Scan", any_number, translate_scan},
  };
}

}  // namespace whet::onnx
