#include "passes/expand_rescales.h"

#include <algorithm>
#include <array>

#include "loops.h"
#include "passes/float_rescale.h"
#include "passes/linear_rescale.h"
#include "passes/range.h"
#include "whet/lower/interface.h"
#include "whet/workload/rewrite.h"
#include "word_rescale.h"

namespace whet::lowering {
namespace {

constexpr DType i32 = DType::I32;
constexpr DType f32 = DType::F32;

constexpr int sign_position = 31;  ///< In an i32.
/// The product of two numbers of this many bits, with half a unit added, stays inside an i32.
constexpr int64_t most_short_bits = 14;
/// Switching the rounding mode has a price for each call, which fewer results would not earn back.
constexpr int64_t fewest_results_for_mode = 256;

/// max(saturate(rescale + zero_point), floor), where the addition and the maximum may be missing.
struct Requantization {
  Expr rescale;
  DType type;
  int64_t zero_point = 0;
  int64_t floor = 0;

  /// The values of the rescale that can be told apart in the result.
  Interval outputs() const { return {floor - zero_point, max_of(type) - zero_point}; }

  bool keeps_negatives() const { return outputs().min < 0; }

  /// What follows the rescale.
  Expr finish(const Expr& rescaled) const {
    const Expr lowest = literal(type, static_cast<double>(floor));
    if (floor == zero_point) {
      // After a ReLU, the zero point is added to the packed bytes rather than to each i32.
      const Expr above = min(saturate(DType::U8, rescaled), static_cast<double>(outputs().max));
      const Expr start = cast(DType::U8, lowest);
      return cast(type, zero_point == -top_bit_of_byte ? above ^ start : above + start);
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

/// A form for each value of the loops that the rescale's constants go by.
template <typename Form>
struct Channels {
  std::vector<Var> vars;
  std::vector<Form> forms;
};

class Expander {
 public:
  Expander(const Nest& nest, Constants& constants, Rescaling rescaling)
      : nest_(nest), constants_(constants), rescaling_(rescaling) {}

  Expr expand(const Expr& expr) {
    return replace(expr, [&](const Expr& node) -> std::optional<Expr> {
      const std::optional<Requantization> whole = as_requantization(node);
      if (whole && can_take_zero_point(whole->rescale)) {
        const auto lowered = [&](const Expr& byte) { return expand(byte); };
        if (const std::optional<Expr> sum =
                as_linear_in_bytes(whole->rescale, whole->outputs(), lowered)) {
          return whole->finish(*sum);
        }
        if (const auto result =
                rescaling_ >= Rescaling::InHighWords ? in_high_words(*whole) : std::nullopt) {
          return result;
        }
        const auto floats = rescaling_ == Rescaling::InFloats ? in_floats(*whole) : std::nullopt;
        return whole->finish(floats ? *floats
                                    : in_integers(whole->rescale, whole->keeps_negatives()));
      }
      if (node->op == Op::Rescale) {
        return in_integers(node, /*keeps_negatives=*/true);
      }
      return std::nullopt;
    });
  }

 private:
  Interval range(const Expr& expr) const { return range_of(expr, nest_, constants_); }

  int64_t largest_magnitude(const Expr& expr) const {
    const Interval values = range(expr);
    return std::max(-values.min, values.max);
  }

  /// Whether adding one cannot wrap. The range of a rescale is one too wide, for its rounding.
  bool can_take_zero_point(const Expr& rescale) const {
    return largest_magnitude(rescale) <= half_of_i32 + 1;
  }

  /// Op::MulHigh. A quantized sum shifts bytes far to the left first, and then needs no 64 bits:
  /// the result is (x * multiplier) >> dropped, rounded, and the multiplier is taken in two parts.
  Expr mul_high(const Expr& value, const Expr& multiplier) {
    Expr unshifted = value;
    const int64_t dropped = multiplier_bits - take_literal(unshifted, Op::ShiftLeft).value_or(0);
    if (multiplier->op != Op::Literal || dropped < 1 || dropped > most_short_bits ||
        largest_magnitude(unshifted) >= int64_t{1} << dropped) {
      return make(Op::MulHigh, {expand(value), expand(multiplier)});
    }
    const Expr x = expand(unshifted);
    const Expr shift = literal(i32, static_cast<double>(dropped));
    const Expr high = x * (multiplier >> shift);
    const Expr low = multiplier & ((1 << shift) - 1);
    const Expr half = 1 << (shift - 1);
    return low->literal == 0 ? high : high + (((x * low) + half) >> shift);
  }

  /// A shift to the left, a high product, and a shift to the right that rounds ties away from zero.
  /// What depends only on the exponent folds away when constants are packed.
  Expr in_integers(const Expr& rescale, bool keeps_negatives) {
    const Expr& exponent = rescale->operands[2];
    const Expr right = max(-exponent, 0);
    const Expr shifted = rescale->operands[0] << max(exponent, 0);
    Expr product = mul_high(shifted, rescale->operands[1]);
    if (right->op == Op::Literal && right->literal == 0) {
      return product;
    }
    const Expr dropped_bits = (1 << right) - 1;
    const Expr below_half = dropped_bits >> 1;
    // Both are -1 or 0. Taking 1 from a negative product makes its ties round down.
    const Expr if_shifting = -cast(i32, less(0, right));
    const Expr tie_down =
        keeps_negatives ? (product >> sign_position) & if_shifting : literal(i32, 0);
    if (largest_magnitude(shifted) < half_of_i32) {
      const Expr half = below_half - if_shifting;
      return (product + half + tie_down) >> right;
    }
    // Adding the half could wrap, so the bits that are dropped are compared with it.
    return (product >> right) + cast(i32, less(below_half, (product & dropped_bits) + tie_down));
  }

  /// What `prove` makes of each channel's problem, if it makes something of all.
  template <typename Form, typename Prove>
  std::optional<Channels<Form>> forms_of(const Requantization& whole, const Prove& prove) {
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
    Channels<Form> channels{vars_used(parameters, schedule.loops_through(nest_))};
    const Tensor multipliers = constants_.tabulate(parameters[0], channels.vars);
    const Tensor exponents = constants_.tabulate(parameters[1], channels.vars);
    const Tensor biases = constants_.tabulate(parameters[2], channels.vars);
    const Interval sums = range(biased ? x->operands[0] : x);

    for (int64_t i = 0; i < biases.size(); ++i) {
      Interval inputs{sums.min + biases.word(i), sums.max + biases.word(i)};
      if (inputs.min < min_of(i32) || inputs.max > max_of(i32)) {
        inputs = {min_of(i32), max_of(i32)};
      }
      const std::optional<Form> form =
          prove(RescaleProblem{multipliers.word(i), exponents.word(i), inputs, whole.outputs()});
      if (!form) {
        return std::nullopt;
      }
      channels.forms.push_back(*form);
    }
    return channels;
  }

  /// The whole result by a WordRescale, if there is one for each channel.
  std::optional<Expr> in_high_words(const Requantization& whole) {
    const auto channels = forms_of<WordRescale>(whole, [&](const RescaleProblem& problem) {
      return as_word_rescale(problem, whole.zero_point);
    });
    if (!channels) {
      return std::nullopt;
    }
    const auto table_of = [&](int64_t WordRescale::* field, DType type) {
      std::vector<Word> values(channels->forms.size());
      std::ranges::transform(channels->forms, values.begin(), field);
      const Tensor table = Tensor::of_words({type, extents_of(channels->vars)}, values);
      return cast(i32, constants_.look_up(table, channels->vars));
    };
    std::vector scale{table_of(&WordRescale::multiplier, i32), table_of(&WordRescale::offset, i32),
                      table_of(&WordRescale::right, DType::I8)};
    if (rescaling_ == Rescaling::InHiddenWords && scale[0]->op == Op::Literal &&
        scale[1]->op == Op::Literal && scale[2]->op == Op::Literal) {
      scale = constants_.hide({scale[0]->literal, scale[1]->literal, scale[2]->literal});
    }
    const Expr x = expand(whole.rescale->operands[0]);
    const Expr high = make(Op::HighWord, {x << table_of(&WordRescale::left, DType::I8), scale[0]});
    const Expr offset = scale[1] + ((x >> sign_position) & table_of(&WordRescale::tie, DType::I8));
    return max(saturate(whole.type, (high + offset) >> scale[2]), static_cast<double>(whole.floor));
  }

  /// As a FloatRescale, if one is proved for each channel.
  std::optional<Expr> in_floats(const Requantization& whole) {
    const auto channels = forms_of<FloatRescale>(whole, prove_float_rescale);
    if (!channels) {
      return std::nullopt;
    }
    const std::vector<FloatRescale>& forms = channels->forms;
    const auto table_of = [&](float FloatRescale::* field) {
      std::vector<float> values(forms.size());
      std::ranges::transform(forms, values.begin(), field);
      return constants_.look_up(Tensor::of_floats(extents_of(channels->vars), values),
                                channels->vars);
    };
    const Expr integer = expand(whole.rescale->operands[0]);
    const Expr real = cast(f32, integer);
    Expr offset = table_of(&FloatRescale::offset);
    if (whole.keeps_negatives()) {
      const Expr sign = integer & static_cast<double>(min_of(i32));
      offset = convert(Op::Bitcast, f32, convert(Op::Bitcast, i32, offset) | sign);
    }
    const bool needs_low =
        std::ranges::any_of(forms, [](const FloatRescale& form) { return form.low != 0; });
    const Expr fraction =
        needs_low ? make(Op::MulAdd, {real, table_of(&FloatRescale::low), offset}) : offset;
    const Expr scaled = make(Op::MulAddTowardZero, {real, table_of(&FloatRescale::high), fraction});
    return convert(Op::Truncate, i32, scaled);
  }

  const Nest nest_;  ///< A copy: ranges come from the expressions as they were.
  Constants& constants_;
  Rescaling rescaling_;
};

bool may_round_toward_zero(const Schedule& schedule, const Capabilities& capabilities) {
  if (capabilities.rounding_control != RoundingControl::ByMode) {
    return capabilities.rounding_control == RoundingControl::ByInstruction;
  }
  // The mode holds for the whole kernel, and would change the results of any floats of its own.
  const auto has_floats = [](const Expr& expr) {
    return std::ranges::any_of(post_order(expr),
                               [](const Expr& node) { return node->type == f32; });
  };
  const int64_t results = schedule[schedule.nests.back().store.tensor].type.elements();
  return results >= fewest_results_for_mode &&
         std::ranges::none_of(schedule.nests, [&](const Nest& nest) {
           return std::ranges::any_of(nest.expressions(), has_floats);
         });
}

}  // namespace

void expand_rescales(Nest& nest, Constants& constants, Rescaling rescaling) {
  Expander expander(nest, constants, rescaling);
  nest.transform([&](const Expr& expr) { return expander.expand(expr); });
}

Rescaling rescaling_for(const Schedule& schedule, const Capabilities& capabilities,
                        const Interface& interface) {
  if (capabilities.avoids_floats) {
    return interface.shares_code ? Rescaling::InHiddenWords : Rescaling::InHighWords;
  }
  return may_round_toward_zero(schedule, capabilities) ? Rescaling::InFloats : Rescaling::AsDefined;
}

}  // namespace whet::lowering
