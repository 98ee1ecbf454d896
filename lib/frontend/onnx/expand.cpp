#include "model_limits.h"
#include "onnx/model.h"
#include "onnx/rules.h"

namespace whet::onnx {
namespace {

using AnyAttributes = std::map<std::string, AnyAttribute, std::less<>>;
using Subgraph = std::shared_ptr<const Model>;

std::vector<std::string> names_captured_by(const Model& model) {
  std::set<std::string> read;
  for (const Node& node : model.nodes) {
    read.insert(node.inputs.begin(), node.inputs.end());
  }
  std::ranges::transform(model.outputs, std::inserter(read, read.end()), &Port::name);
  read.erase("");
  for (const Node& node : model.nodes) {
    std::ranges::for_each(node.outputs, [&](const std::string& name) { read.erase(name); });
  }
  std::ranges::for_each(model.inputs, [&](const Port& port) { read.erase(port.name); });
  std::erase_if(read, [&](const std::string& name) { return model.initializers.contains(name); });
  return {read.begin(), read.end()};
}

class Expander {
 public:
  explicit Expander(const Functions& functions) : functions_(functions) {}

  /// `given` has the attributes of the function that the model is in, if it is.
  Model expand(const Model& model, const AnyAttributes& given) {
    check_limit(depth_++, max_subgraph_nesting, "subgraphs and functions inside each other");
    Model result = model;
    result.nodes.clear();
    for (const Node& node : model.nodes) {
      check_limit(++nodes_, max_nodes, "nodes");
      add(resolved(node, given), result.nodes);
    }
    result.captured = names_captured_by(result);
    --depth_;
    return result;
  }

 private:
  Node resolved(Node node, const AnyAttributes& given) {
    std::set<std::string> captured;
    for (auto& [name, attribute] : std::exchange(node.attributes, {})) {
      if (const auto* reference = std::get_if<AnyAttribute::Reference>(&attribute.value)) {
        if (!given.contains(reference->name)) {
          continue;
        }
        attribute = given.at(reference->name);
        if (std::holds_alternative<Subgraph>(attribute.value)) {
          throw UserError(
              "a function takes a subgraph as an attribute\n  inline the model's functions, with "
              "onnx.inliner");
        }
      } else if (auto* subgraph = std::get_if<Subgraph>(&attribute.value)) {
        *subgraph = std::make_shared<const Model>(expand(**subgraph, given));
        captured.insert((*subgraph)->captured.begin(), (*subgraph)->captured.end());
      }
      node.attributes.emplace(name, std::move(attribute));
    }
    node.captured.assign(captured.begin(), captured.end());
    node.inputs.insert(node.inputs.end(), captured.begin(), captured.end());
    return node;
  }

  void add(Node node, std::vector<Node>& nodes) {
    const auto function = functions_.find({node.type, node.overload});
    if (function == functions_.end() || find_rule(node.type) != nullptr) {
      nodes.push_back(std::move(node));
      return;
    }
    if (!callers_.insert(&function->second).second) {
      throw UserError(
          "the function {} calls itself\n  export the model with a loop in place of the recursion",
          node.type);
    }
    AnyAttributes given = node.attributes;
    given.insert(function->second.defaults.begin(), function->second.defaults.end());
    splice(node, expand(function->second.body, given), nodes);
    callers_.erase(&function->second);
  }

  /// The body's own names get a prefix that no other call has, and that no exporter writes.
  void splice(const Node& call, Model body, std::vector<Node>& nodes) {
    if (call.inputs.size() > body.inputs.size() || call.outputs.size() > body.outputs.size()) {
      throw UserError("{} has more inputs or outputs than its function", call.description());
    }
    check_limit(nodes_ += std::ssize(call.outputs), max_nodes, "nodes");
    std::map<std::string, std::string> arguments{{"", ""}};
    for (size_t i = 0; i < body.inputs.size(); ++i) {
      arguments[body.inputs[i].name] = i < call.inputs.size() ? call.inputs[i] : "";
    }
    const std::string prefix = fmt::format("<call {}>", calls_++);
    const auto rename = [&](std::string& name) {
      name = arguments.contains(name) ? arguments.at(name) : prefix + name;
    };
    for (Node& node : body.nodes) {
      std::ranges::for_each(node.inputs, rename);
      std::ranges::for_each(node.outputs, rename);
      nodes.push_back(std::move(node));
    }
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      rename(body.outputs[i].name);
      if (!call.outputs[i].empty()) {
        nodes.push_back({.name = call.name,
                         .type = "Identity",
                         .inputs = {body.outputs[i].name},
                         .outputs = {call.outputs[i]},
                         .opset = call.opset});
      }
    }
  }

  const Functions& functions_;
  std::set<const Function*> callers_;
  int64_t depth_ = 0;
  int64_t nodes_ = 0;
  int64_t calls_ = 0;
};

}  // namespace

Model expanded(const Model& model, const Functions& functions) {
  Model result = Expander(functions).expand(model, {});
  result.captured.clear();  // What the main graph does not define is an error.
  return result;
}

}  // namespace whet::onnx
