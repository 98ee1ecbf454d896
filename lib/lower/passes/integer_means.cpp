#include "integer_means.h"

#include <set>

#include "constants.h"
#include "loops.h"
#include "range.h"
#include "whet/workload/evaluate.h"
#include "whet/workload/rewrite.h"

namespace whet::lowering {
namespace {

constexpr DType i32 = DType::I32;
constexpr DType f32 = DType::F32;

/// Bounds the time that the proof takes: the sums, times the different shares.
constexpr int64_t most_cases = 1 << 24;

/// cast(i32, real + select(real < 0, -half, half)), where real is cast(f32, sum) * share.
struct Mean {
  Expr sum;
  Expr share;
};

std::optional<Mean> as_mean(const Expr& node, const Schedule& schedule) {
  if (node->op != Op::Cast || node->type != i32 || node->operands[0]->op != Op::Add) {
    return std::nullopt;
  }
  const Expr& real = node->operands[0]->operands[0];
  if (real->op != Op::Mul || real->type != f32 || real->operands[0]->op != Op::Cast) {
    return std::nullopt;
  }
  const Mean mean{real->operands[0]->operands[0], real->operands[1]};
  const Expr rest = replace(node, real, literal(f32, 0));
  const auto varies = [](const Expr& part) {
    return part->operands.empty() && part->op != Op::Literal;
  };
  const bool fits = mean.sum->type == i32 && schedule.is_constant(mean.share) &&
                    std::ranges::none_of(post_order(rest), varies);
  return fits ? std::optional(mean) : std::nullopt;
}

/// With ties away from zero.
Expr quotient_of(const Expr& sum, const Expr& share) {
  const Expr count = cast(i32, (1 / share) + 0.5);
  return (sum + select(less(sum, 0), -(count >> 1), count >> 1)) / count;
}

/// Tries every sum with every share.
bool divides_alike(const Expr& node, const Mean& mean, const Nest& nest,
                   const Constants& constants) {
  const std::vector<Var> vars =
      vars_used({&mean.share, 1}, constants.schedule().loops_through(nest));
  const std::vector<Word> words = constants.tabulate(mean.share, vars).words();
  const std::set<Word> shares(words.begin(), words.end());
  const Interval sums = range_of(mean.sum, nest, constants);
  const Shape shape{sums.max - sums.min + 1};
  if (shape[0] > most_cases / std::ssize(shares)) {
    return false;
  }
  const Expr sum = position(axes_over(shape)[0] + sums.min);
  const auto at_each_sum = [&](const Expr& body) {
    return evaluate({shape, {}, Reducer::Sum, body}, std::span<const Tensor>());
  };
  return std::ranges::all_of(shares, [&](Word word) {
    const Expr share = literal_word(f32, word);
    const Expr in_floats = replace(node, [&](const Expr& part) -> std::optional<Expr> {
      const bool is_sum = part.identity() == mean.sum.identity();
      return is_sum || part.identity() == mean.share.identity()
                 ? std::optional(is_sum ? sum : share)
                 : std::nullopt;
    });
    // A tile that overshoots has shares of 0, for results that are never stored.
    return word == 0 ||
           at_each_sum(in_floats).bytes() == at_each_sum(quotient_of(sum, share)).bytes();
  });
}

}  // namespace

void divide_means_as_integers(Nest& nest, Constants& constants) {
  const Nest before = nest;
  nest.result = replace(nest.result, [&](const Expr& node) -> std::optional<Expr> {
    const std::optional<Mean> mean = as_mean(node, constants.schedule());
    return mean && divides_alike(node, *mean, before, constants)
               ? std::optional(quotient_of(mean->sum, mean->share))
               : std::nullopt;
  });
}

}  // namespace whet::lowering
