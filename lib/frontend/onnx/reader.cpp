#include "onnx/reader.h"

#include <algorithm>
#include <array>

#include "model_limits.h"
#include "onnx/patterns.h"
#include "onnx/rules.h"
#include "unsupported.h"
#include "whet/support/log.h"

namespace whet::onnx {
namespace {

constexpr int64_t oldest_opset = 7;
constexpr int64_t newest_opset = 29;

/// Bounds what folding may add to the weights, so that a small file cannot fill the memory.
constexpr int64_t max_constant_bytes = int64_t{1} << 33;

void check_operators(const Model& model) {
  std::map<std::string, int64_t> missing;
  for (const Node& node : model.nodes) {
    if (find_rule(node.type) == nullptr) {
      ++missing[node.type];
    }
  }
  refuse_unsupported(missing, "docs/onnx.md");
}

/// Below opset 7 most operators differ only by attributes, which are refused. An old opset
/// is an error only for the few whose meaning changed otherwise.
void check_opset(const Model& model) {
  if (model.opset > newest_opset) {
    log::warning("the model's opset, {}, is newer than {}, the last that whet knows", model.opset,
                 newest_opset);
  }
  const auto may_differ = [](const Node& node) {
    constexpr std::array changed = {"BatchNormalization", "Dropout", "PRelu"};
    return std::ranges::count(changed, node.type) > 0;
  };
  if (model.opset < oldest_opset && std::ranges::any_of(model.nodes, may_differ)) {
    throw UserError(
        "the model's opset, {}, is older than {}\n  convert it with onnx.version_converter",
        model.opset, oldest_opset);
  }
}

void define_inputs(Scope& scope, const Model& model, const SizeBindings& sizes) {
  std::vector<DeclaredInput> declared;
  for (const Port& input : model.inputs) {
    const std::optional<size_t> rank = rank_given(sizes, input.name, declared);
    if (!input.shape && !rank && input.element_type >= 0) {
      throw UserError("input '{0}' has no declared shape\n  give it with --shape {0}=1x2x3",
                      input.name);
    }
    declared.push_back(
        {input.name, input.shape.value_or(std::vector<Dimension>(rank.value_or(0)))});
  }
  const std::vector<Sizes> shapes = bind_sizes(declared, sizes, scope.graph().size_table());
  for (size_t index = 0; index < shapes.size(); ++index) {
    const Port& input = model.inputs[index];
    const DType dtype =
        in_context("input '" + input.name + "'", [&] { return dtype_of(input.element_type); });
    scope.define(input.name, scope.graph().input(input.name, dtype, shapes[index]));
  }
}

/// The weights of a product of float16 values, if they can stay as the file has them. Otherwise
/// they are widened like any constant, and the operator narrows them again.
std::optional<Value> half_weights(const Site& site) {
  constexpr std::array products = {"Conv", "Gemm", "MatMul"};
  const bool weights_are_next =
      std::ranges::count(products, site.node.type) > 0 && site.inputs.size() == 1;
  if (!weights_are_next || !site.has(0) || site.stored(0).dtype() != DType::F16) {
    return std::nullopt;
  }
  return site.scope.halves_of(site.node.inputs[1]);
}

void translate_node(Scope& scope, const Node& node) {
  Site site{scope, node, {}, destination_of(scope, node)};
  for (const std::string& name : node.inputs) {
    std::optional<Value> value = half_weights(site);
    if (!value && !name.empty()) {
      value = scope.value_of(name);
    }
    site.inputs.push_back(std::move(value));
  }
  const Results results = translate(site);
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    if (index < results.size()) {
      check_shape(results[index].type.shape);
      scope.define(node.outputs[index], results[index]);
    } else if (site.uses_output(index)) {
      throw UserError("its output {}, '{}', is not supported", index, node.outputs[index]);
    }
  }
}

void translate_nodes(Scope& scope, const Model& model) {
  const std::vector<Graph::Entry>& entries = scope.graph().entries();
  size_t counted = 0;
  int64_t constant_bytes = 0;
  for (const Node& node : model.nodes) {
    in_context(node.description(), [&] {
      if (!scope.is_absorbed(node)) {
        translate_node(scope, node);
      }
      for (; counted < entries.size(); ++counted) {
        constant_bytes += entries[counted].constant ? entries[counted].type.bytes() : 0;
      }
      check_limit(constant_bytes, max_constant_bytes, "bytes of constants");
      check_limit(counted, max_tensors, "tensors");
    });
  }
}

void define_output(Scope& scope, const Port& output) {
  const Node nameless;
  Value value = Site{scope, nameless}.real(scope.value_of(output.name));
  if (output.element_type != 0 && dtype_of(output.element_type) == DType::F16 &&
      value.dtype() == DType::F32) {
    value = scope.graph().narrow(value);  // It comes from constants, which were widened.
  }
  if (output.element_type != 0 && dtype_of(output.element_type) != value.dtype()) {
    throw UserError("it is declared as {}, but computed as {}",
                    long_name_of(dtype_of(output.element_type)), long_name_of(value.dtype()));
  }
  scope.graph().output(output.name, value);
}

}  // namespace

bool looks_like_model(std::string_view bytes) {
  // Writers put the fields in order: the IR version, a small integer, or else the producer's name.
  constexpr char version_tag = 0x08;
  constexpr char producer_tag = 0x12;
  return bytes.starts_with(version_tag) || bytes.starts_with(producer_tag);
}

Graph read(const Bytes& file, const std::filesystem::path& folder, const SizeBindings& sizes) {
  Model model = decode_model(file, folder);
  model.nodes = ordered_nodes(model);
  check_operators(model);
  check_opset(model);

  Graph graph;
  Scope scope(graph, model);
  define_inputs(scope, model, sizes);
  translate_nodes(scope, model);
  for (const Port& output : model.outputs) {
    in_context("output '" + output.name + "'", [&] { define_output(scope, output); });
  }
  return graph;
}

}  // namespace whet::onnx
