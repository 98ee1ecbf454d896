#include "passes/linear_rescale.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "passes/float_rescale.h"
#include "whet/workload/evaluate.h"
#include "whet/workload/rewrite.h"

namespace whet::lowering {
namespace {

constexpr int64_t values_of_byte = 256;
/// Where factors of 32 bits are too coarse, each gets so many more, in a product of their own.
constexpr int finer_bits = 8;
/// Bounds the memory that each thread spends on remembering.
constexpr size_t most_forms_kept = 1 << 10;

template <typename Number>
using Pair = std::array<Number, 2>;

/// Collects the widened bytes that an expression is made of, with its slope in each.
class Slopes {
 public:
  std::vector<Expr> bytes;
  Pair<double> slopes{};

  /// Adds `factor` times the expression. Returns false unless it is linear in at most two bytes.
  bool add(const Expr& expr, double factor) {
    const std::vector<Expr>& operands = expr->operands;
    const auto is_literal = [](const Expr& operand) { return operand->op == Op::Literal; };
    const bool is_by_literals =
        operands.size() > 1 && std::all_of(operands.begin() + 1, operands.end(), is_literal);
    const auto number = [&](size_t place) { return static_cast<int>(operands[place]->literal); };
    switch (expr->op) {
      case Op::Literal: return true;
      case Op::Cast: return size_of(operands[0]->type) == 1 && add_byte(expr, factor);
      case Op::Add: return add(operands[0], factor) && add(operands[1], factor);
      case Op::Sub: return add(operands[0], factor) && add(operands[1], -factor);
      case Op::ShiftLeft: return is_by_literals && add(operands[0], std::ldexp(factor, number(1)));
      case Op::Rescale:
        return is_by_literals &&
               add(operands[0], std::ldexp(factor * number(1), number(2) - multiplier_bits));
      default: return false;
    }
  }

 private:
  bool add_byte(const Expr& byte, double factor) {
    if (bytes.size() == slopes.size()) {
      return false;
    }
    slopes[bytes.size()] = factor;
    bytes.push_back(byte);
    return true;
  }
};

/// (a * high[0] + b * high[1] + ((a * low[0] + b * low[1]) >> finer_bits) + offset) >> shift.
struct Form {
  Pair<int64_t> high{};
  Pair<int64_t> low{};
  int64_t offset = 0;
  int shift = 0;

  int64_t sum_at(int64_t a, int64_t b) const {
    return (a * high[0]) + (b * high[1]) + (((a * low[0]) + (b * low[1])) >> finer_bits);
  }
};

/// What is to be matched.
struct Table {
  Pair<int64_t> least;  ///< Of each byte.
  Tensor values;
  Interval outputs;
};

/// Gives the form an offset with which it is right everywhere, if there is one.
bool fit_offset(Form& form, const Table& table) {
  const int64_t step = int64_t{1} << form.shift;
  Interval offsets{min_of(DType::I32), max_of(DType::I32)};
  for (int64_t i = 0; i < values_of_byte * values_of_byte && offsets.min <= offsets.max; ++i) {
    const int64_t sum =
        form.sum_at(table.least[0] + (i / values_of_byte), table.least[1] + (i % values_of_byte));
    const int64_t level = std::clamp(table.values.word(i), table.outputs.min, table.outputs.max);
    // Where the result is clamped, the sum must only not wrap.
    const int64_t lowest = level == table.outputs.min ? min_of(DType::I32) : level * step;
    const int64_t highest =
        level == table.outputs.max ? max_of(DType::I32) : ((level + 1) * step) - 1;
    offsets = {std::max(offsets.min, lowest - sum), std::min(offsets.max, highest - sum)};
  }
  form.offset = offsets.min;
  return offsets.min <= offsets.max;
}

std::optional<Form> search(const Table& table, const Pair<double>& slopes) {
  int64_t largest = 1;
  for (int64_t i = 0; i < table.values.size(); ++i) {
    largest = std::max(largest, std::abs(table.values.word(i)) + 1);
  }
  const int shift =
      multiplier_bits - static_cast<int>(std::bit_width(static_cast<uint64_t>(largest)));
  const auto is_tame = [&](double slope) {
    return std::abs(slope) <= static_cast<double>(largest);
  };
  if (shift < 1 || !std::ranges::all_of(slopes, is_tame)) {
    return std::nullopt;
  }
  constexpr std::array nudges{0, -1, 1};
  for (const int finer : {0, finer_bits}) {
    for (size_t turn = 0; turn < nudges.size() * nudges.size(); ++turn) {
      const Pair<int> nudge{nudges[turn / nudges.size()], nudges[turn % nudges.size()]};
      Form form{.shift = shift};
      for (size_t i = 0; i < slopes.size(); ++i) {
        // A nudge of the finer form is a quarter of the coarser's, since its own last bit is noise.
        const int64_t factor = std::llround(std::ldexp(slopes[i], shift + finer)) +
                               (nudge[i] * std::max((int64_t{1} << finer) / 4, int64_t{1}));
        form.high[i] = factor >> finer;
        form.low[i] = factor - (form.high[i] << finer);
      }
      if (fit_offset(form, table)) {
        return form;
      }
    }
  }
  return std::nullopt;
}

/// Every candidate of a task asks about the same sum.
std::optional<Form> form_of(const Expr& value, const Slopes& linear, Interval outputs) {
  const Shape shape{values_of_byte, values_of_byte};
  const Indices axes = axes_over(shape);
  const Pair<int64_t> least{min_of(linear.bytes[0]->operands[0]->type),
                            min_of(linear.bytes[1]->operands[0]->type)};
  const Expr body = replace(value, [&](const Expr& node) -> std::optional<Expr> {
    const auto which =
        std::ranges::find(linear.bytes, node.identity(), &Expr::identity) - linear.bytes.begin();
    return which < std::ssize(axes) ? std::optional(position(axes[which] + least[which]))
                                    : std::nullopt;
  });
  const Stage stage{shape, {}, Reducer::Sum, body};

  thread_local std::map<std::pair<std::string, Interval>, std::optional<Form>> forms;
  if (forms.size() == most_forms_kept) {
    forms.clear();
  }
  const auto [place, is_new] = forms.try_emplace({canonical_text({.stages = {stage}}), outputs});
  if (is_new) {
    place->second =
        search({least, evaluate(stage, std::span<const Tensor>()), outputs}, linear.slopes);
  }
  return place->second;
}

}  // namespace

std::optional<Expr> as_linear_in_bytes(const Expr& value, Interval outputs,
                                       const std::function<Expr(const Expr&)>& lowered) {
  Slopes linear;
  if (!linear.add(value, 1) || linear.bytes.size() != linear.slopes.size() ||
      linear.bytes[0].identity() == linear.bytes[1].identity()) {
    return std::nullopt;
  }
  const std::optional<Form> form = form_of(value, linear, outputs);
  if (!form) {
    return std::nullopt;
  }
  const Expr a = lowered(linear.bytes[0]);
  const Expr b = lowered(linear.bytes[1]);
  // The products may wrap, as long as their sum does not.
  const auto word = [](int64_t number) {
    return literal_word(DType::I32, static_cast<int32_t>(number));
  };
  const auto combined = [&](const Pair<int64_t>& factors) {
    return (a * word(factors[0])) + (b * word(factors[1]));
  };
  const Expr coarse = combined(form->high) + word(form->offset);
  const bool is_fine = form->low != Pair<int64_t>{};
  return (is_fine ? coarse + (combined(form->low) >> finer_bits) : coarse) >> form->shift;
}

}  // namespace whet::lowering
