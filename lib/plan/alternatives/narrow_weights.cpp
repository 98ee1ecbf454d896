// A hybrid model has weights of bytes with a scale, and float activations. Its reader multiplies
// them out, and this finds the bytes again: from the values, so it serves any format.
#include <cmath>

#include "alternatives.h"
#include "whet/workload/rewrite.h"

namespace whet::alternatives {
namespace {

constexpr int largest_byte = 127;
/// Fewer weights for each scale would save next to nothing.
constexpr int64_t fewest_for_scale = 4;
/// Of a weight: what rounding its product, and then the scale, can have done to it.
constexpr double rounding = 0x1p-22;

/// The largest scale of which all weights are multiples that fit a byte.
std::optional<float> scale_of(std::span<const double> weights) {
  const double largest =
      std::abs(std::ranges::max(weights, {}, [](double any) { return std::abs(any); }));
  if (largest == 0) {
    return 1;
  }
  for (int steps = 1; steps <= largest_byte; ++steps) {
    const auto scale = static_cast<float>(largest / steps);
    const auto is_multiple = [&](double weight) {
      return std::abs((std::round(weight / scale) * scale) - weight) <= rounding * std::abs(weight);
    };
    if (std::isnormal(scale) && std::ranges::all_of(weights, is_multiple)) {
      return scale;
    }
  }
  return std::nullopt;
}

struct Narrowed {
  Tensor bytes;
  Tensor scales;
};

/// `weights` has the dimensions of `channels`, and then those of the terms.
std::optional<Narrowed> narrowed(const Tensor& weights, const Shape& channels) {
  const int64_t terms = weights.size() / element_count(channels);
  std::vector<Word> bytes;
  std::vector<float> scales;
  std::vector<double> filter(terms);
  for (int64_t first = 0; first < weights.size(); first += terms) {
    std::ranges::generate(filter, [&, i = first]() mutable { return weights.number(i++); });
    const std::optional<float> scale = scale_of(filter);
    if (!scale) {
      return std::nullopt;
    }
    scales.push_back(*scale);
    std::ranges::transform(filter, std::back_inserter(bytes),
                           [&](double weight) { return std::llround(weight / *scale); });
  }
  return Narrowed{Tensor::of_words({DType::I8, weights.shape()}, bytes),
                  Tensor::of_floats(channels, scales)};
}

Expr read_at(const Tensor& table, std::span<const Var> vars, Draft& draft) {
  Access access{draft.add_constant(table)};
  for (const Var var : vars) {
    access.subscripts.push_back({var, var.extent});
  }
  return load(table.dtype(), std::move(access));
}

/// Sums products with the bytes, and has the one stage after it scale the sums.
bool narrow(Stages& stages, Draft& draft) {
  Stage& product = stages.front().stage;
  if (!is_product(product) || product.body->type != DType::F32 || stages.size() > 2 ||
      (stages.size() == 2 && stages.back().stage.reduces())) {
    return false;
  }
  std::vector<Expr> factors = product.body->operands;
  Expr& weights = factors.back();
  std::vector<Var> vars = product.axes();
  std::erase_if(vars, [&](Var var) { return !uses(weights, var.id); });
  std::vector<Var> channels = vars;
  std::erase_if(channels,
                [&](Var var) { return static_cast<size_t>(var.id) >= product.shape.size(); });
  const int64_t count = element_count(extents_of(vars));
  if (weights->op != Op::Load || !draft.is_constant(weights) ||
      count > draft.constant(weights->access.tensor)->size() ||
      count < fewest_for_scale * element_count(extents_of(channels))) {
    return false;
  }
  const std::optional<Narrowed> narrow =
      narrowed(draft.evaluate(stage_over(weights, vars)), extents_of(channels));
  if (!narrow) {
    return false;
  }
  product.body = factors.front() * cast(DType::F32, read_at(narrow->bytes, vars, draft));

  const TensorId result = std::exchange(stages.front().tensor, draft.new_tensor());
  const Shape shape = product.shape;
  const Expr scaled =
      element_of(stages.front(), axes_over(shape)) * read_at(narrow->scales, channels, draft);
  if (stages.size() == 1) {
    stages.push_back({result, {shape, {}, Reducer::Sum, scaled}});
    return true;
  }
  bool is_plain = true;
  Expr& epilogue = stages.back().stage.body;
  epilogue = rewrite(epilogue, [&](const Expr& node) {
    if (node->op != Op::Load || node->access.tensor != result) {
      return node;
    }
    is_plain = is_plain && !node->access.fill && !node->access.is_gather();
    return substitute(scaled, unflatten(node->access.offset(), shape));
  });
  return is_plain;
}

}  // namespace

std::vector<Offer> keep_weights_narrow(const Model& model, Draft& draft) {
  std::vector<Offer> offers;
  for (size_t place = 0; place < model.tasks.size() && draft.wishes().needs_small_weights;
       ++place) {
    if (Stages stages = draft.open(model.tasks[place]); narrow(stages, draft)) {
      offers.push_back({.is_sure = true});
      offers.back().replace(place, draft.close(std::move(stages)));
    }
  }
  return offers;
}

}  // namespace whet::alternatives
