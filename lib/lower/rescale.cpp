#include <algorithm>
#include <array>

#include "float_rescale.h"
#include "passes.h"
#include "range.h"
#include "whet/workload/rewrite.h"

namespace whet {
namespace {

constexpr DType i32 = DType::I32;
constexpr DType f32 = DType::F32;

/// max(saturate(rescale + zero_point), floor), where the addition and the maximum may be missing.
struct Requantization {
  Expr rescale;
  DType type;
  int64_t zero_point = 0;
  int64_t floor = 0;

  /// The values of the rescale that can be told apart in the result.
  Interval outputs() const { return {floor - zero_point, max_of(type) - zero_point}; }

  Expr finish(const Expr& rescaled) const {
    const Expr lowest = literal(type, static_cast<double>(floor));
    if (type == DType::I8 && zero_point == min_of(type)) {
      // After a ReLU: flipping a bit of the packed bytes is cheaper than adding to each i32.
      return max(cast(type, saturate(DType::U8, rescaled) ^ 128), lowest);
    }
    return max(saturate(type, rescaled + static_cast<double>(zero_point)), lowest);
  }
};

/// If `expr` is `op(x, literal)`, moves on to x and returns the literal.
std::optional<int64_t> take_literal(Expr& expr, Op op) {
  if (expr->op != op || expr->operands[1]->op != Op::Literal) {
    return std::nullopt;
  }
  const Word word = expr->operands[1]->literal;
  expr = Expr(expr->operands[0]);
  return word;
}

std::optional<Requantization> as_requantization(Expr expr) {
  const DType type = expr->type;
  const int64_t floor = take_literal(expr, Op::Max).value_or(min_of(type));
  if (expr->op != Op::Saturate || size_of(type) != 1) {
    return std::nullopt;
  }
  expr = Expr(expr->operands[0]);
  const int64_t zero_point = take_literal(expr, Op::Add).value_or(0);
  if (expr->op != Op::Rescale || zero_point < min_of(type) || zero_point > max_of(type)) {
    return std::nullopt;
  }
  return Requantization{expr, type, zero_point, floor};
}

class Expander {
 public:
  Expander(const Nest& nest, Constants& constants, bool rounds_toward_zero)
      : nest_(nest), constants_(constants), rounds_toward_zero_(rounds_toward_zero) {}

  Expr expand(const Expr& expr) {
    return replace(expr, [&](const Expr& node) -> std::optional<Expr> {
      if (const std::optional<Requantization> whole = as_requantization(node);
          whole && is_small(whole->rescale)) {
        const std::optional<Expr> floats = rounds_toward_zero_ ? in_floats(*whole) : std::nullopt;
        return whole->finish(floats ? *floats
                                    : in_integers(whole->rescale, whole->outputs().min < 0));
      }
      return node->op == Op::Rescale ? std::optional(in_integers(node, true)) : std::nullopt;
    });
  }

 private:
  Interval range(const Expr& expr) const { return range_of(expr, nest_, constants_); }

  /// Whether an offset can be added without wrapping.
  bool is_small(const Expr& value) const {
    const Interval values = range(value);
    return std::max(-values.min, values.max) <= (1 << 30) + 1;
  }

  /// A quantized sum shifts bytes far to the left first. Their products need no 64 bits.
  Expr mul_high(const Expr& value, const Expr& multiplier) {
    Expr small = value;
    const int64_t dropped = 31 - take_literal(small, Op::ShiftLeft).value_or(0);
    const Interval values = range(small);
    if (multiplier->op != Op::Literal || dropped < 1 || dropped > 14 ||
        std::max(-values.min, values.max) >= int64_t{1} << dropped) {
      return make(Op::MulHigh, {expand(value), expand(multiplier)});
    }
    const Expr x = expand(small);
    const Expr shift = literal(i32, static_cast<double>(dropped));
    const Expr high = x * (multiplier >> shift);
    const Expr low = multiplier & ((1 << shift) - 1);
    return low->literal == 0 ? high : high + (((x * low) + (1 << (shift - 1))) >> shift);
  }

  /// Constant parts, such as masks, fold away when constants are packed.
  Expr in_integers(const Expr& rescale, bool keeps_negatives) {
    const Expr& exponent = rescale->operands[2];
    const Expr left = max(exponent, 0);
    const Expr right = max(-exponent, 0);
    Expr product = mul_high(rescale->operands[0] << left, rescale->operands[1]);
    const Expr mask = (1 << right) - 1;
    const Expr shifts = -cast(i32, less(0, right));
    if (right->op == Op::Literal && right->literal == 0) {
      return product;
    }
    const Expr tie_down = keeps_negatives ? (product >> 31) & shifts : literal(i32, 0);
    const Expr half = (mask >> 1) - shifts;
    const Interval shifted = range(rescale->operands[0] << left);
    if (std::max(-shifted.min, shifted.max) < 1 << 30) {
      return (product + half + tie_down) >> right;
    }
    return (product >> right) + cast(i32, less(mask >> 1, (product & mask) + tie_down));
  }

  std::optional<Expr> in_floats(const Requantization& whole) {
    const Schedule& schedule = constants_.schedule();
    const Expr& x = whole.rescale->operands[0];
    // A dead channel has a huge bias and a tiny scale. It is provable only near that bias.
    const bool biased = x->op == Op::Add && schedule.is_constant(x->operands[1]);
    const std::array parameters{whole.rescale->operands[1], whole.rescale->operands[2],
                                biased ? x->operands[1] : literal(i32, 0)};
    if (!std::ranges::all_of(parameters,
                             [&](const Expr& each) { return schedule.is_constant(each); })) {
      return std::nullopt;
    }
    const std::vector<Var> vars = vars_used(parameters, schedule.loops_through(nest_));
    const Tensor multipliers = constants_.tabulate(parameters[0], vars);
    const Tensor exponents = constants_.tabulate(parameters[1], vars);
    const Tensor biases = constants_.tabulate(parameters[2], vars);
    const Interval sums = range(biased ? x->operands[0] : x);

    std::array<std::vector<float>, 3> columns;
    for (int64_t i = 0; i < biases.size(); ++i) {
      Interval inputs{sums.min + biases.word(i), sums.max + biases.word(i)};
      if (inputs.min < min_of(i32) || inputs.max > max_of(i32)) {
        inputs = {min_of(i32), max_of(i32)};
      }
      const std::optional<FloatRescale> form =
          prove_float_rescale({multipliers.word(i), exponents.word(i), inputs, whole.outputs()});
      if (!form) {
        return std::nullopt;
      }
      columns[0].push_back(form->high);
      columns[1].push_back(form->low);
      columns[2].push_back(form->offset);
    }
    const auto column = [&](size_t which) {
      return constants_.look_up(Tensor::of_floats(biases.shape(), columns[which]), vars);
    };
    const Expr integer = expand(x);
    const Expr real = cast(f32, integer);
    Expr offset = column(2);
    if (whole.outputs().min < 0) {
      offset =
          convert(Op::Bitcast, f32,
                  convert(Op::Bitcast, i32, offset) | (integer & static_cast<double>(min_of(i32))));
    }
    const Expr fraction = make(Op::MulAdd, {real, column(1), offset});
    return convert(Op::Truncate, i32, make(Op::MulAddTowardZero, {real, column(0), fraction}));
  }

  const Nest nest_;  ///< A copy: ranges come from the expressions as they were.
  Constants& constants_;
  bool rounds_toward_zero_;
};

}  // namespace

bool can_round_toward_zero(const Schedule& schedule, const Target& target) {
  // Before AVX-512, that takes a switch of the whole kernel's rounding mode, which has its price.
  constexpr int64_t fewest_results = 256;
  const auto is_integer = [](const Expr& expr) {
    return std::ranges::none_of(post_order(expr),
                                [](const Expr& node) { return node->type == f32; });
  };
  return target.has("avx512f") || target.is_gpu() ||
         (target.has("fma") && target.has("avx2") &&
          schedule[schedule.nests.back().store.tensor].type.elements() >= fewest_results &&
          std::ranges::all_of(schedule.nests, [&](const Nest& nest) {
            return std::ranges::all_of(nest.expressions(), is_integer);
          }));
}

void expand_rescales(Nest& nest, Constants& constants, bool rounds_toward_zero) {
  Expander expander(nest, constants, rounds_toward_zero);
  nest.transform([&](const Expr& expr) { return expander.expand(expr); });
}

}  // namespace whet
