#pragma once

#include <functional>
#include <vector>

#include "whet/graph/graph.h"

namespace whet {

/// Some dimensions of a value, to be reduced. Results keep them with an extent of 1, and so
/// broadcast against the value.
class Rows {
 public:
  /// Negative axes count from the end, and none means all. Throws UserError for a bad one.
  Rows(Graph& graph, Value value, const std::vector<int64_t>& axes);

  /// The number of elements in a row.
  Size length() const { return reduction_.count(); }
  /// The shape without the reduced dimensions.
  Sizes others() const;

  /// `term` takes an element, and its indices in the value.
  Value reduce(Reducer reducer, const std::function<Expr(const Expr&, const Indices&)>& term) const;
  /// The reduction of the elements themselves.
  Value reduce(Reducer reducer) const;
  /// The mean of `term`; integers truncate.
  Value mean(const std::function<Expr(const Expr&, const Indices&)>& term) const;

 private:
  Graph* graph_;
  Value value_;
  std::vector<size_t> dimensions_;  ///< In the order of memory.
  Sizes shape_;
  Sizes reduction_;
};

/// One stage that applies `formula` to each element.
Value transformed(Graph& graph, const Value& value,
                  const std::function<Expr(const Expr&)>& formula);

}  // namespace whet
