// Contractions in Einstein's notation.
#include <algorithm>
#include <cctype>
#include <map>

#include "operators/elementwise.h"
#include "operators/families.h"
#include "whet/support/error.h"

namespace whet {
namespace {

/// A label for each dimension: its letter, or for those under "...", a code below every letter's.
using Labels = std::string;

constexpr std::string_view ellipsis = "...";
constexpr char last_unnamed = 'A' - 1;
constexpr size_t most_factors = 64;

/// An ellipsis stands for `unnamed` dimensions. They line up at the right, as in broadcasting.
Labels labels_of(std::string_view term, int64_t unnamed) {
  const size_t dots = term.find(ellipsis);
  Labels labels(term);
  if (dots != std::string_view::npos) {
    labels.erase(dots, ellipsis.size());
  }
  if (!std::ranges::all_of(labels, [](unsigned char label) { return std::isalpha(label) != 0; })) {
    throw UserError("the term '{}' may hold only letters and one '...'", term);
  }
  for (int64_t place = 0; dots != std::string_view::npos && place < unnamed; ++place) {
    labels.insert(dots, 1, static_cast<char>(last_unnamed - place));
  }
  return labels;
}

struct Factor {
  Value value;
  Labels labels;
};

std::vector<Factor> factors_of(std::string_view terms, const std::vector<Value>& operands) {
  if (std::ranges::count(terms, ',') + 1 != std::ssize(operands)) {
    throw UserError("the equation does not have a term for each of {} inputs", operands.size());
  }
  if (operands.size() > most_factors) {
    throw UserError("{} inputs are more than the limit of {}", operands.size(), most_factors);
  }
  std::vector<Factor> factors;
  for (const Value& operand : operands) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const Labels labels = labels_of(term, operand.rank() - std::ssize(labels_of(term, 0)));
    if (std::ssize(labels) != operand.rank()) {
      throw UserError("the term '{}' does not fit {}", term, to_string(operand.type));
    }
    factors.push_back({operand, labels});
  }
  return factors;
}

Labels all_labels(std::span<const Factor> factors) {
  Labels labels;
  for (const Factor& factor : factors) {
    labels += factor.labels;
  }
  return labels;
}

/// The labels that satisfy `wanted`, once each, in order of first use.
Labels distinct(const Labels& labels, const std::function<bool(char)>& wanted) {
  Labels result;
  for (const char label : labels) {
    if (result.find(label) == Labels::npos && wanted(label)) {
      result += label;
    }
  }
  return result;
}

/// Without a term, the result has the ellipsis and then the letters that occur once, sorted.
Labels result_labels(std::optional<std::string_view> term, const Labels& given) {
  const auto is_unnamed = [](char label) { return label <= last_unnamed; };
  if (!term) {
    Labels labels = distinct(given, [&](char label) {
      return is_unnamed(label) || std::ranges::count(given, label) == 1;
    });
    std::ranges::sort(labels);
    return labels;
  }
  Labels labels = labels_of(*term, std::ssize(distinct(given, is_unnamed)));
  if (labels != distinct(labels, [&](char label) { return given.find(label) != Labels::npos; })) {
    throw UserError("the result's term '{}' repeats a letter, or has one that no input has", *term);
  }
  return labels;
}

Sizes extents_of(Graph& graph, const Labels& labels, std::span<const Factor> factors) {
  std::map<char, Sizes> extents;
  for (const auto& [value, own] : factors) {
    for (size_t axis = 0; axis < own.size(); ++axis) {
      extents[own[axis]] = broadcast_together(graph, extents[own[axis]], {value.size(axis)});
    }
  }
  Sizes shape;
  std::ranges::transform(labels, std::back_inserter(shape),
                         [&](char label) { return extents.at(label).front(); });
  return shape;
}

/// The product of the factors, summed over every label that is not `kept`.
Factor contracted(Graph& graph, std::span<const Factor> factors, const Labels& kept) {
  const Labels summed =
      distinct(all_labels(factors), [&](char label) { return kept.find(label) == Labels::npos; });
  const auto product = [&](const Indices& at, const Indices& along) {
    const auto element = [&](const Factor& factor) {
      Indices indices;
      for (const char label : factor.labels) {
        const size_t place = kept.find(label);
        indices.push_back(place == Labels::npos ? along[summed.find(label)] : at[place]);
      }
      return factor.value.broadcast(indices);
    };
    return factors.size() == 1 ? element(factors[0]) : element(factors[0]) * element(factors[1]);
  };
  return {graph.reduce(extents_of(graph, kept, factors), extents_of(graph, summed, factors),
                       Reducer::Sum, product,
                       factors.size() == 1 ? Ordering::LikeOperand : Ordering::RowMajor),
          kept};
}

std::vector<Value> define_einsum(Graph& graph, const Call& call) {
  require_domain(Domain::Numbers, operands_of(call));
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  const std::string_view text = equation;
  const size_t arrow = text.find("->");
  std::vector<Factor> factors = factors_of(text.substr(0, arrow), operands_of(call));
  const Labels result = result_labels(
      arrow == std::string::npos ? std::nullopt : std::optional(text.substr(arrow + 2)),
      all_labels(factors));
  // Two at a time from the left, keeping the labels that something later needs.
  std::span<Factor> left = factors;
  for (; left.size() > 2; left = left.subspan(1)) {
    const Labels needed = result + all_labels(left.subspan(2));
    const Labels kept = distinct(all_labels(left.first(2)),
                                 [&](char label) { return needed.find(label) != Labels::npos; });
    left[1] = contracted(graph, left.first(2), kept);
    graph.begin("einsum");
  }
  return {contracted(graph, left, result).value};
}

}  // namespace

std::vector<Operator> einsum_operators() {
  return {{
      .name = "einsum",
      .inputs = {"values..."},
      .attributes = {{"equation", std::string(), "As NumPy's: \"bij,bjk->bik\".", {}, true}},
      .summary = "Sums of products, in Einstein's notation.",
      .define = define_einsum,
  }};
}

}  // namespace whet
