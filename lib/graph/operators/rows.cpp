#include "operators/rows.h"

#include <algorithm>
#include <utility>

#include "operators/movement.h"

namespace whet {

Rows::Rows(Graph& graph, Value value, const std::vector<int64_t>& axes)
    : graph_(&graph), value_(std::move(value)), shape_(value_.sizes()) {
  const std::vector<size_t> chosen = dimensions_in(value_, axes);
  for (const size_t dimension : value_.order) {
    if (chosen.empty() || std::ranges::count(chosen, dimension) > 0) {
      dimensions_.push_back(dimension);
      reduction_.push_back(std::exchange(shape_[dimension], 1));
    }
  }
}

Sizes Rows::others() const {
  Sizes shape;
  for (size_t dimension = 0; dimension < shape_.size(); ++dimension) {
    if (std::ranges::count(dimensions_, dimension) == 0) {
      shape.push_back(shape_[dimension]);
    }
  }
  return shape;
}

Value Rows::reduce(Reducer reducer,
                   const std::function<Expr(const Expr&, const Indices&)>& term) const {
  return graph_->reduce(shape_, reduction_, reducer, [&](Indices at, const Indices& along) {
    for (size_t axis = 0; axis < along.size(); ++axis) {
      at[dimensions_[axis]] = along[axis];
    }
    return term(value_(at), at);
  });
}

Value Rows::reduce(Reducer reducer) const {
  return reduce(reducer, [](const Expr& x, const Indices&) { return x; });
}

Value Rows::mean(const std::function<Expr(const Expr&, const Indices&)>& term) const {
  return transformed(*graph_, reduce(Reducer::Sum, term),
                     [&](const Expr& sum) { return sum / value_of(sum->type, length()); });
}

Value transformed(Graph& graph, const Value& value,
                  const std::function<Expr(const Expr&)>& formula) {
  return graph.compute(value.sizes(), [&](const Indices& at) { return formula(value(at)); });
}

}  // namespace whet
