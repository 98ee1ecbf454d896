#include "influence.h"

#include <algorithm>
#include <limits>

#include "axes.h"
#include "whet/workload/rewrite.h"

namespace whet::alternatives {
namespace {

constexpr double unknown = std::numeric_limits<double>::infinity();

/// A constant expression that bounds the slope of `expr` in the tensors that arrive at run time.
std::optional<Expr> slope_of(const Expr& expr, const Draft& draft) {
  std::map<const Node*, Expr> slopes;  // Of the nodes that are not constant.
  for (const Expr& node : post_order(expr)) {
    if (draft.is_constant(node)) {
      continue;
    }
    std::vector<Expr> moving;
    std::optional<Expr> fixed;
    for (const Expr& operand : node->operands) {
      if (slopes.contains(operand.identity())) {
        moving.push_back(slopes.at(operand.identity()));
      } else {
        fixed = operand;
      }
    }
    const Op op = node->op;
    if (node->type != DType::F32) {
      return std::nullopt;
    }
    if (op == Op::Load && !node->access.is_gather()) {
      slopes.emplace(node.identity(), literal(DType::F32, 1));
    } else if (op == Op::Add || op == Op::Sub || op == Op::Min || op == Op::Max) {
      slopes.emplace(node.identity(), fixed ? moving.front() : moving.front() + moving.back());
    } else if (op == Op::Mul && fixed) {
      slopes.emplace(node.identity(), moving.front() * make(Op::Abs, {*fixed}));
    } else {
      return std::nullopt;
    }
  }
  return slopes.at(expr.identity());
}

/// For each channel, by how much the stage magnifies a change of its operands.
std::vector<double> gains_of(const Stage& stage, Var channel, const Draft& draft) {
  const std::optional<Expr> slope = slope_of(stage.body, draft);
  std::vector gains(channel.extent, unknown);
  if (!slope || stage.reducer == Reducer::Product) {
    return gains;
  }
  // Adding up over spatial axes too is more than is needed, and so still a bound.
  std::vector<Var> others = axes_used(stage, *slope);
  std::erase(others, channel);
  double repeats = 1;
  for (const Var axis : stage.axes()) {
    const bool is_summed = static_cast<size_t>(axis.id) >= stage.shape.size() && axis != channel;
    repeats *= is_summed && !uses(*slope, axis.id) ? static_cast<double>(axis.extent) : 1;
  }
  const Tensor sums = draft.evaluate(stage_over(*slope, {&channel, 1}, others));
  for (int64_t i = 0; i < channel.extent; ++i) {
    // A product of small slopes may have underflowed.
    const double sum = sums.number(i) + std::numeric_limits<float>::denorm_min();
    gains[i] = std::isnan(sum) ? unknown : repeats * sum;
  }
  return gains;
}

}  // namespace

std::vector<double> influence_of_channels(const Reach& reach, const Draft& draft) {
  const size_t count = reach.begin()->second.front().stage.shape.back();
  std::map<TensorId, std::vector<double>> influences;
  std::vector<double> total(count);
  for (const auto& [place, stages] : reach) {
    for (const ChannelStage& each : stages) {
      if (!each.channel) {
        continue;
      }
      std::vector<double> operands(count, influences.empty() ? 1 : 0);
      for (const Expr& read : loads_in(each.stage.body)) {
        if (const auto found = influences.find(read->access.tensor); found != influences.end()) {
          std::ranges::transform(operands, found->second, operands.begin(), std::plus());
        }
      }
      std::vector<double> own = gains_of(each.stage, *each.channel, draft);
      std::ranges::transform(own, operands, own.begin(), std::multiplies());
      if (each.sums()) {
        std::ranges::transform(total, own, total.begin(), std::plus());
      } else {
        influences[each.tensor] = std::move(own);
      }
    }
  }
  return total;
}

}  // namespace whet::alternatives
