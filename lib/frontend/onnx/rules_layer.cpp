// Convolutions, pools and matrix products. With quantized operands they are integer kernels.
#include <algorithm>
#include <cmath>

#include "onnx/patterns.h"
#include "onnx/rules.h"
#include "whet/support/error.h"

namespace whet::onnx {
namespace {

/// The operands of a sum of products, and how its result is stored.
struct Product {
  Value input;
  Value weights;
  std::optional<Value> bias;
  std::optional<QuantizedType> result_type;

  Value apply(const Site& site, std::string_view name, Attributes attributes = {}) const {
    attributes["wrap_sums"] = site.sums_wrap;
    return site.apply(name, {input, weights, bias}, std::move(attributes), result_type);
  }
};

/// Keeps to integers only if both factors are quantized.
Product product_of(const Site& site) {
  if (!site.stored(0).quantization || !site.stored(1).quantization) {
    return {site.input(0), site.input(1), site.optional_input(2)};
  }
  return {site.stored(0), site.stored(1), site.has(2) ? site.inputs[2] : std::nullopt,
          site.destination};
}

/// Takes what scales and shifts the result's channels into constant float weights, whose first
/// dimension those channels are. Returns the nodes that did so.
std::vector<const Node*> fold_affine(const Site& site, Product& product, int rank) {
  Graph& graph = site.graph();
  const auto is_foldable = [&](const Value& value) {
    return value.dtype() == DType::F32 && graph.is_constant(value) && value.type.elements() > 0;
  };
  const int64_t channels = product.weights.type.shape.at(0);
  const bool has_stored_halves = product.weights.dtype() == DType::F16 &&
                                 product.weights.type.elements() > 0 &&
                                 site.scope.is_half_initializer(site.node.inputs.at(1));
  if (!(is_foldable(product.weights) || has_stored_halves) ||
      (product.bias &&
       (!is_foldable(*product.bias) || product.bias->type.shape != Shape{channels}))) {
    return {};
  }
  const ChannelAffine affine = affine_after(site, rank, channels);
  if (!std::ranges::all_of(affine.scales, [](double scale) { return scale == 1; })) {
    product.weights = scaled_weights(graph, graph.constant_of(product.weights).value(), affine);
  }
  if (!affine.nodes.empty()) {
    product.bias =
        shifted_bias(graph, product.bias ? graph.constant_of(*product.bias) : std::nullopt, affine);
  }
  return affine.nodes;
}

/// The weights are output channels x input channels of a group x window.
Results convolve(const Site& site, std::string_view name, Product product, Attributes attributes) {
  product.input = channels_last(product.input);
  check_kernel_shape(site, product.weights);
  const std::vector<const Node*> folded = fold_affine(site, product, product.input.rank());
  product.weights = channels_last(product.weights);
  attributes["groups"] = site.integer("group", 1);
  const Value result = channels_first(product.apply(site, name, std::move(attributes)));
  site.scope.absorb(folded, result);
  return {result};
}

Results translate_conv(const Site& site) {
  return convolve(site, "conv", product_of(site), window_of(site));
}

/// From input channels x output channels of a group x window, to the order of Conv's.
Value outputs_first(const Site& site, const Value& weights) {
  const int64_t groups = site.integer("group", 1);
  if (weights.rank() < 3 || groups < 1 || weights.shape()[0] % groups != 0) {
    throw UserError("the weights, {}, do not make {} groups", to_string(weights.type), groups);
  }
  const auto swapped = [](const Value& value, size_t axis) {
    Integers permutation = axes_from(0, value.rank());
    std::swap(permutation[axis], permutation[axis + 1]);
    return Graph::transpose(value, permutation);
  };
  if (groups == 1) {
    return swapped(weights, 0);
  }
  Shape shape = weights.shape();
  shape[0] /= groups;
  shape.insert(shape.begin(), groups);
  const Value grouped = swapped(site.reshape(weights, shape), 1);
  shape.assign(grouped.shape().begin() + 1, grouped.shape().end());
  shape[0] *= groups;
  return site.reshape(grouped, shape);
}

Results translate_conv_transpose(const Site& site) {
  Site arranged = site;
  arranged.inputs.resize(3);
  arranged.inputs[1] = outputs_first(site, site.stored(1));
  Attributes attributes = window_of(site);
  attributes["output_padding"] = site.integers("output_padding", Integers{});
  Integers sizes = site.integers("output_shape", Integers{});
  if (!sizes.empty()) {
    if (sizes.size() > 2 && std::ssize(sizes) == site.stored(0).rank()) {
      sizes.erase(sizes.begin(), sizes.begin() + 2);
    }
    const bool upper = site.text("auto_pad", "NOTSET") == "SAME_UPPER";
    attributes["output_size"] = sizes;
    attributes["padding"] = std::string(upper ? "same" : "same_lower");
    attributes.erase("pads");
  }
  return convolve(site, "conv_transpose", product_of(arranged), attributes);
}

Attributes pool_of(const Site& site) {
  Attributes attributes = window_of(site);
  attributes["window"] = site.integers("kernel_shape");
  attributes["ceil_mode"] = site.flag("ceil_mode");
  return attributes;
}

Results translate_max_pool(const Site& site) {
  site.ignore("storage_order", "it is for the output of indices, which is refused");
  return {channels_first(site.move("max_pool", {channels_last(site.stored(0))}, pool_of(site))[0])};
}

Results translate_average_pool(const Site& site) {
  Attributes attributes = pool_of(site);
  attributes["count_include_pad"] = site.flag("count_include_pad");
  return {channels_first(site.apply("average_pool", {channels_last(site.input(0))}, attributes))};
}

Results translate_mat_mul(const Site& site) {
  return {product_of(site).apply(site, "matmul")};
}

/// The value with its last two dimensions swapped, if it has two.
Value transposed(const Value& value) {
  Integers permutation = axes_from(0, value.rank());
  if (value.rank() > 1) {
    std::swap(permutation.end()[-2], permutation.back());
  }
  return Graph::transpose(value, permutation);
}

/// Integers times a fraction are floats, until the whole result is truncated.
Value scaled(const Site& site, const Value& value, double factor, bool as_floats) {
  const Value term = as_floats ? site.cast(value, DType::F32) : value;
  return factor == 1 ? term : site.apply("mul", {term, site.scalar(term.dtype(), factor)});
}

Results translate_gemm(const Site& site) {
  Product product = product_of(site);
  if (product.weights.rank() != 2) {
    throw UserError("its input 1, {}, is not a matrix", to_string(product.weights.type));
  }
  product.input = site.flag("transA") ? transposed(product.input) : product.input;
  product.weights = site.flag("transB") ? product.weights : transposed(product.weights);
  const Size columns = product.weights.size(0);
  const double alpha = site.number("alpha", 1);
  const double beta = site.number("beta", 1);
  if (product.bias && product.bias->sizes() == Sizes{1, columns}) {
    product.bias = site.reshape(*product.bias, {columns});
  }
  if (alpha == 1 && (!product.bias || (beta == 1 && product.bias->sizes() == Sizes{columns}))) {
    // What is folded takes dimension 1 for the channels, which only a matrix has last.
    const std::vector<const Node*> folded =
        product.input.rank() == 2 ? fold_affine(site, product, 2) : std::vector<const Node*>{};
    const Value result = product.apply(site, "dense");
    site.scope.absorb(folded, result);
    return {result};
  }
  const Value sums = Product{product.input, product.weights}.apply(site, "dense");
  const bool adds = product.bias && beta != 0;
  const bool as_floats =
      !is_float(sums.dtype()) && (alpha != std::trunc(alpha) || (adds && beta != std::trunc(beta)));
  Value result = scaled(site, sums, alpha, as_floats);
  if (adds) {
    result = site.apply("add", {result, scaled(site, site.input(2), beta, as_floats)});
  }
  if (result.sizes() != sums.sizes()) {
    throw UserError("the addend, {}, is larger than the product", to_string(site.stored(2).type));
  }
  return {as_floats ? site.cast(result, sums.dtype()) : result};
}

Results translate_einsum(const Site& site) {
  return site.apply_all("einsum", site.all_inputs(), site.passed_on({"equation"}));
}

}  // namespace

Attributes window_of(const Site& site) {
  static const std::map<std::string, std::string> paddings = {
      {"", "valid"},          {"NOTSET", "valid"},          {"VALID", "valid"},
      {"SAME_UPPER", "same"}, {"SAME_LOWER", "same_lower"},
  };
  const std::string automatic = site.text("auto_pad", "NOTSET");
  if (!paddings.contains(automatic)) {
    throw UserError("auto_pad cannot be '{}'", automatic);
  }
  const bool is_explicit = automatic.empty() || automatic == "NOTSET";
  if (!is_explicit) {
    site.ignore("pads", "exporters leave it beside auto_pad, which then decides");
  }
  return {{"strides", site.integers("strides", Integers{})},
          {"dilations", site.integers("dilations", Integers{})},
          {"padding", paddings.at(automatic)},
          {"pads", is_explicit ? site.integers("pads", Integers{}) : Integers{}}};
}

void check_kernel_shape(const Site& site, const Value& weights) {
  const Shape shape = channels_last(weights).shape();
  const Shape window(shape.begin() + 1, shape.end() - 1);
  if (site.integers("kernel_shape", window) != window) {
    throw UserError("kernel_shape disagrees with the weights' window, {}", to_string(window));
  }
}

std::vector<Rule> layer_rules() {
  return {
      {"AveragePool", 1, translate_average_pool},
      {"Conv", 3, translate_conv},
      {"ConvTranspose", 3, translate_conv_transpose},
      {"Einsum", any_number, translate_einsum},
      {"Gemm", 3, translate_gemm},
      {"MatMul", 2, translate_mat_mul},
      {"MaxPool", 1, translate_max_pool},
  };
}

}  // namespace whet::onnx
