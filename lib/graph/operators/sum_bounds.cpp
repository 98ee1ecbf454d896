#include "operators/sum_bounds.h"

#include <algorithm>

#include "operators/elementwise.h"

namespace whet {
namespace {

/// The stored integers that a value may hold.
Interval stored_range(const Graph& graph, const Value& value) {
  const std::optional<Tensor>& known = graph[value.tensor].constant;
  if (!known || known->size() == 0) {
    return {min_of(value.dtype()), max_of(value.dtype())};
  }
  Interval range = {known->word(0), known->word(0)};
  for (int64_t offset = 1, size = known->size(); offset < size; ++offset) {
    const Word word = known->word(offset);
    range = {std::min(range.min, word), std::max(range.max, word)};
  }
  return range;
}

/// `stored` less any of the value's zero points. It always includes 0, for padding.
Interval centered_range(const Interval& stored, const Value& value) {
  const auto [least, most] = std::ranges::minmax(
      value.quantization ? value.quantization->zero_points : std::vector<int64_t>{0});
  return {std::min<int64_t>(stored.min - most, 0), std::max<int64_t>(stored.max - least, 0)};
}

/// Whether the sums fit in int32 by themselves, and with their bias.
struct Fit {
  bool alone = true;
  bool biased = true;

  void include(const Interval& sums, const Interval& bias) {
    const auto fits = [](int64_t least, int64_t most) {
      return least >= min_of(DType::I32) && most <= max_of(DType::I32);
    };
    alone = alone && fits(sums.min, sums.max);
    biased = biased && fits(sums.min + bias.min, sums.max + bias.max);
  }

  Overflow overflow() const {
    if (biased) {
      return Overflow::None;
    }
    return alone ? Overflow::AddingBias : Overflow::Summing;
  }
};

/// With constant weights, each channel has its own bounds: a sum is largest where every positive
/// weight meets the largest input, and every negative one the least. Nothing if they are too many
/// to add up ahead.
std::optional<Overflow> overflow_by_channel(Graph& graph, const Contraction& contraction,
                                            const Interval& input, const Value& bias) {
  const auto total = [&](Op side) {
    return sum_over_weights(graph, contraction, [&](const Expr& weight) {
      return binary(side, cast(DType::I64, weight), 0);
    });
  };
  const Value positive = total(Op::Max);
  const Value negative = total(Op::Min);
  const Sizes shape = broadcast_together(graph, positive.sizes(), bias.sizes());
  const auto numbers = [&](const Value& value) {
    return graph.constant_of(
        graph.compute(shape, [&](const Indices& at) { return value.broadcast(at); }));
  };
  const std::optional<Tensor> gains = numbers(positive);
  const std::optional<Tensor> losses = numbers(negative);
  const std::optional<Tensor> biases = numbers(bias);
  if (!gains || !losses || !biases) {
    return std::nullopt;
  }
  Fit fit;
  for (int64_t channel = 0; channel < gains->size(); ++channel) {
    const Word gain = gains->word(channel);
    const Word loss = losses->word(channel);
    const Interval sums = {(gain * input.min) + (loss * input.max),
                           (gain * input.max) + (loss * input.min)};
    fit.include(sums, {biases->word(channel), biases->word(channel)});
  }
  return fit.overflow();
}

}  // namespace

Overflow overflow_of(Graph& graph, const Call& call, const Contraction& contraction,
                     bool with_bias) {
  const Interval input = centered_range(stored_range(graph, call.input(0)), call.input(0));
  const Value& stored = call.input(1);
  const Interval weights = centered_range({min_of(stored.dtype()), max_of(stored.dtype())}, stored);
  const int64_t terms = contraction.reduction.count().most();
  const Interval sums = {terms * std::min(input.min * weights.max, input.max * weights.min),
                         terms * std::max(input.min * weights.min, input.max * weights.max)};
  Fit fit;
  fit.include(sums, with_bias ? stored_range(graph, call.input(2)) : Interval{});
  const Overflow by_types = fit.overflow();
  // The weights' type settles nearly every layer, which spares a pass over their values.
  if (by_types == Overflow::None || !graph.is_constant(contraction.weights)) {
    return by_types;
  }
  const Value bias = with_bias ? contraction.spread(call.input(2))
                               : graph.constant(Tensor::of_words({DType::I32, {}}, {{0}}));
  return overflow_by_channel(graph, contraction, input, bias).value_or(by_types);
}

}  // namespace whet
