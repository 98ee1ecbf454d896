#include "whet/graph/control.h"

#include "whet/support/error.h"

namespace whet {
namespace {

Expr sole_element(Graph& graph, const Value& value) {
  return graph.reshape(value, {})({});
}

/// The series of a loop that runs the branch once if `is_taken`, and otherwise not at all.
std::vector<Value> perhaps(Graph& graph, const Expr& is_taken, const Branch& body) {
  graph.begin("branch");
  const Value flag = graph.compute({}, [&](const Indices&) { return cast(DType::I32, is_taken); });
  const auto round = [&](const Size& /*round*/, const Graph::Round& /*given*/) {
    Graph::Round results;
    for (const Value& result : body()) {
      results.series.push_back({result});
    }
    return results;
  };
  std::vector<Value> wholes;
  for (const Graph::Series& series : graph.repeat(graph.measure(flag, {0, 1}), {}, round).series) {
    wholes.push_back(series.value);
  }
  return wholes;
}

Expr in_sole_row(const Value& series, Indices at, const Expr& otherwise) {
  at.insert(at.begin(), 0);
  return series.type.elements() == 0 ? otherwise : series.padded(at, otherwise);
}

}  // namespace

Size size_from(Graph& graph, const Value& integer, const Size& limit, bool saturates) {
  if ((integer.dtype() != DType::I32 && integer.dtype() != DType::I64) ||
      integer.sizes().count() != 1) {
    throw UserError("a count must be one int32 or int64, not {}", to_string(integer.type));
  }
  const std::optional<Sizes> known = graph.sizes_in(integer);
  if (known && (saturates || known->front().least() >= 0)) {
    const Size size = graph.size_table().larger_of(known->front(), 0);
    if (size.is_fixed() && size.fixed() >= limit.most() && saturates) {
      return limit;
    }
    if (!saturates && size.least() > limit.most()) {
      throw UserError("the count {} is more than the {} that there are", to_string(size),
                      to_string(limit));
    }
    if (saturates || graph.size_table().is_bounded_by(size, limit)) {
      return graph.size_table().smaller_of(size, limit);
    }
  }
  const Expr wide = cast(DType::I64, sole_element(graph, integer));
  graph.begin("count");
  const Value checked = graph.compute({}, [&](const Indices&) {
    const Expr most = value_of(DType::I64, limit);
    const Expr count = cast(DType::I32, clamp(wide, 0, most));
    return saturates ? count
                     : make(Op::Require, {less_equal(0, wide) & less_equal(wide, most), count});
  });
  return graph.measure(
      checked,
      {0,
       std::min(limit.most(), known ? std::max<int64_t>(known->front().most(), 0) : limit.most())},
      {limit});
}

std::optional<bool> truth_of(const Graph& graph, const Value& condition) {
  if (condition.dtype() != DType::Bool || condition.sizes().count() != 1) {
    throw UserError("a condition must be one bool, not {}", to_string(condition.type));
  }
  const std::optional<Tensor> known = graph.constant_of(condition);
  return known ? std::optional(known->word(0) != 0) : std::nullopt;
}

Value sole_row(Graph& graph, const Value& series, const Sizes& shape,
               const std::function<Expr(const Indices&)>& otherwise) {
  graph.begin("branch");
  Value row = graph.compute(
      shape, [&](const Indices& at) { return in_sole_row(series, at, otherwise(at)); });
  row.quantization = series.quantization;
  return row;
}

std::vector<Value> branch(Graph& graph, const Value& condition, const Branch& if_true,
                          const Branch& if_false) {
  if (const std::optional<bool> truth = truth_of(graph, condition)) {
    return *truth ? if_true() : if_false();
  }
  const Expr holds = sole_element(graph, condition);
  const std::vector<Value> ones = perhaps(graph, holds, if_true);
  const std::vector<Value> others = perhaps(graph, logical_not(holds), if_false);
  if (ones.size() != others.size()) {
    throw UserError("its branches have {} and {} results", ones.size(), others.size());
  }
  std::map<std::pair<Index, Index>, Size> chosen_sizes;
  const auto chosen = [&](const Size& one, const Size& other) {
    const auto [entry, is_new] = chosen_sizes.try_emplace({one.index(), other.index()}, one);
    if (is_new && one != other) {
      graph.begin("branch");
      const Value size = graph.compute({}, [&](const Indices&) {
        return select(holds, value_of(DType::I32, one), value_of(DType::I32, other));
      });
      entry->second = graph.measure(
          size, {std::min(one.least(), other.least()), std::max(one.most(), other.most())});
    }
    return entry->second;
  };
  std::vector<Value> results;
  for (size_t i = 0; i < ones.size(); ++i) {
    const Value& one = ones[i];
    const Value& other = others[i];
    if (one.dtype() != other.dtype() || one.rank() != other.rank() ||
        one.quantization != other.quantization) {
      throw UserError(
          "result {} differs in type or rank between its branches, and the condition is not known "
          "when compiling\n  export the model with the condition fixed",
          i);
    }
    Sizes shape;
    for (int axis = 1; axis < one.rank(); ++axis) {
      shape.push_back(chosen(one.size(axis), other.size(axis)));
    }
    results.push_back(sole_row(graph, one, shape, [&](const Indices& at) {
      return in_sole_row(other, at, literal(other.dtype(), 0));
    }));
  }
  return results;
}

}  // namespace whet
