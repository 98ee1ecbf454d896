#include "formulas.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "whet/workload/rewrite.h"

namespace whet {
namespace {

/// A shape, or the paddings of one, has far fewer.
constexpr double most_points = 256;
/// Below this, float32 holds every numerator, and rounds no quotient to a whole number.
constexpr int64_t exact_in_floats = 1 << 22;
/// No size is larger, and arithmetic on such numbers cannot overflow.
constexpr int64_t largest_number = int64_t{1} << 40;
constexpr int64_t largest_denominator = 1 << 10;

/// The exact value of an expression. Only floats have a denominator.
struct Fraction {
  Size numerator;
  int64_t denominator = 1;

  /// Whether a float holds it without rounding.
  bool is_exact() const { return std::has_single_bit(static_cast<uint64_t>(denominator)); }
};

using Known = std::optional<Fraction>;

Known fraction_of_literal(const Expr& literal) {
  if (!is_float(literal->type)) {
    return Fraction{literal->literal};
  }
  const double value = float_of(literal->literal, literal->type);
  for (int64_t denominator = 1; denominator <= largest_denominator; denominator *= 2) {
    const double numerator = value * static_cast<double>(denominator);
    if (numerator == std::floor(numerator) && std::abs(numerator) < exact_in_floats) {
      return Fraction{static_cast<int64_t>(numerator), denominator};
    }
  }
  return std::nullopt;
}

/// Integers truncate, which is rounding down only for what is not negative.
Known of_division(const Expr& node, const Fraction& left, const Fraction& right) {
  const Size& divisor = right.numerator;
  if (node->op == Op::Div && node->type != DType::F32 && divisor.least() > 0) {
    if (const std::optional<Size> quotient = exact_quotient(left.numerator, divisor)) {
      return Fraction{*quotient};
    }
  }
  if (!divisor.is_fixed() || divisor.fixed() <= 0) {
    return std::nullopt;
  }
  if (node->type == DType::F32) {
    return Fraction{left.numerator * right.denominator, left.denominator * divisor.fixed()};
  }
  if (left.numerator.least() < 0) {
    return std::nullopt;
  }
  return Fraction{node->op == Op::Div ? left.numerator / divisor.fixed()
                                      : left.numerator % divisor.fixed()};
}

Known of_unary(const Expr& node, const Fraction& operand) {
  const auto& [numerator, denominator] = operand;
  switch (node->op) {
    case Op::Neg: return Fraction{numerator * -1, denominator};
    case Op::Floor: return Fraction{numerator / denominator};
    case Op::Ceil: return Fraction{ceil_div(numerator, denominator)};
    case Op::Abs: return numerator.least() >= 0 ? Known(operand) : std::nullopt;
    case Op::Cast:
      if (node->type == DType::F32 || denominator == 1) {
        return operand;
      }
      return numerator.least() >= 0 ? Known({numerator / denominator}) : std::nullopt;
    default: return std::nullopt;
  }
}

Known of_binary(const Expr& node, const Fraction& left, const Fraction& right) {
  const int64_t denominator = left.denominator * right.denominator;
  const Size one = left.numerator * right.denominator;
  const Size other = right.numerator * left.denominator;
  const auto truth = [](std::optional<bool> holds) {
    return holds ? Known({*holds ? 1 : 0}) : std::nullopt;
  };
  const auto first_if = [&](std::optional<bool> holds) {
    return holds ? Known(*holds ? left : right) : std::nullopt;
  };
  const bool differ = is_at_most(one, other) == false || is_at_most(other, one) == false;
  switch (node->op) {
    case Op::Add: return Fraction{one + other, denominator};
    case Op::Sub: return Fraction{one - other, denominator};
    case Op::Mul: return Fraction{left.numerator * right.numerator, denominator};
    case Op::Div:
    case Op::Rem: return of_division(node, left, right);
    case Op::Less: return truth(is_at_most(one + 1, other));
    case Op::LessEqual: return truth(is_at_most(one, other));
    case Op::Equal: return one == other || differ ? truth(!differ) : std::nullopt;
    case Op::Min: return is_at_most(other, one) == true ? right : first_if(is_at_most(one, other));
    case Op::Max: return is_at_most(one, other) == true ? right : first_if(is_at_most(other, one));
    default: return std::nullopt;
  }
}

/// Whether the type holds every value of the fraction.
bool fits(const Fraction& fraction, DType type) {
  const int64_t reach = type == DType::F32 ? exact_in_floats : largest_number;
  const Interval range{fraction.numerator.least(), fraction.numerator.most()};
  return type != DType::F16 && fraction.denominator <= exact_in_floats && range.min > -reach &&
         range.max < reach &&
         (type == DType::F32 || (range.min >= min_of(type) && range.max <= max_of(type)));
}

Known fraction_of(const Expr& node) {
  std::vector<Fraction> operands;
  for (const Expr& operand : node->operands) {
    const Known known = fraction_of(operand);
    if (!known || (node->operands.size() > 1 && !known->is_exact())) {
      return std::nullopt;
    }
    operands.push_back(*known);
  }
  Known result;
  if (node->op == Op::Literal) {
    result = fraction_of_literal(node);
  } else if (node->op == Op::Position) {
    result = Fraction{Size(node->position)};
  } else if (operands.size() == 1) {
    result = of_unary(node, operands[0]);
  } else if (operands.size() == 2) {
    result = of_binary(node, operands[0], operands[1]);
  }
  return result && fits(*result, node->type) ? result : std::nullopt;
}

/// The shortest expression for the node's value, if that is known. Nothing is then deeper than a
/// conversion and a division.
std::optional<Expr> simplest(const Expr& node) {
  if (node->op == Op::Literal) {
    return node;
  }
  const Known known = fraction_of(node);
  if (!known || std::max(-known->numerator.least(), known->numerator.most()) > max_elements) {
    return std::nullopt;
  }
  const Expr numerator = value_of(node->type, known->numerator);
  return known->denominator == 1 ? numerator : numerator / value_of(node->type, known->denominator);
}

/// The smaller or larger of two sizes is a size too, if the table may get another.
Expr with_extreme_named(const Expr& node, SizeTable* table) {
  if ((node->op != Op::Min && node->op != Op::Max) || is_float(node->type) || table == nullptr) {
    return node;
  }
  const std::optional<Size> one = size_in(node->operands[0]);
  const std::optional<Size> other = size_in(node->operands[1]);
  if (!one || !other || (one->is_fixed() && other->is_fixed()) ||
      std::min(one->least(), other->least()) < -largest_number) {
    return node;
  }
  return value_of(node->type, node->op == Op::Min ? table->smaller_of(*one, *other)
                                                  : table->larger_of(*one, *other));
}

/// The element of a constant or of a formula that a load at a fixed place reads.
std::optional<Expr> element_read(const Expr& read, const Graph& graph) {
  Access access = read->access;
  for (Subscript& subscript : access.subscripts) {
    const Expr moved = subscript.offset.value_or(literal(DType::I32, 0));
    if (moved->op != Op::Literal || !subscript.index.is_constant() || subscript.extent == 0) {
      return std::nullopt;
    }
    subscript.index =
        std::clamp<int64_t>(subscript.index.constant() + moved->literal, 0, subscript.extent - 1);
  }
  const Graph::Entry& entry = graph[access.tensor];
  const int64_t offset = access.offset().constant();
  return entry.constant ? literal_word(read->type, entry.constant->word(offset))
                        : entry.formulas[offset];
}

}  // namespace

std::optional<std::vector<Expr>> formulas_of(const Stage& stage, const Graph& graph,
                                             SizeTable* table) {
  const auto is_known = [&](const Expr& read) {
    const Graph::Entry& entry = graph[read->access.tensor];
    return entry.constant || !entry.formulas.empty();
  };
  if (!stage.sizes.empty() || stage.points() > most_points ||
      !std::ranges::all_of(loads_in(stage.body), is_known)) {
    return std::nullopt;
  }
  bool is_followed = true;
  const auto worked_out = [&](const Expr& node) {
    const std::optional<Expr> value = !is_followed ? std::nullopt
                                      : node->op == Op::Load
                                          ? element_read(node, graph)
                                          : simplest(with_extreme_named(node, table));
    is_followed = value.has_value();
    return value.value_or(node);
  };
  const Shape extents = extents_of(stage.axes());
  const int64_t terms = element_count(stage.reduction);
  std::vector<Expr> formulas;
  Shape point(extents.size());
  for (int64_t done = 0; done < element_count(extents); ++done, next_point(point, extents)) {
    const Expr term =
        rewrite(substitute(stage.body, Indices(point.begin(), point.end())), worked_out);
    if (done % terms == 0) {
      formulas.push_back(term);
    } else {
      formulas.back() = worked_out(binary(op_of(stage.reducer), formulas.back(), term));
    }
  }
  return is_followed ? std::optional(formulas) : std::nullopt;
}

std::optional<Size> size_in(const Expr& formula) {
  if (formula->op == Op::Literal && !is_float(formula->type)) {
    return formula->literal;
  }
  const Known known = fraction_of(formula);
  return known ? exact_quotient(known->numerator, known->denominator) : std::nullopt;
}

}  // namespace whet
