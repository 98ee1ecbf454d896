#include "operators/movement.h"

#include <algorithm>

#include "whet/support/error.h"

namespace whet {

size_t dimension_in(const Value& value, int64_t axis) {
  if (axis < -value.rank() || axis >= value.rank()) {
    throw UserError("{} has no axis {}", to_string(value.type), axis);
  }
  return axis < 0 ? axis + value.rank() : axis;
}

std::vector<size_t> dimensions_in(const Value& value, const std::vector<int64_t>& axes) {
  std::vector<size_t> dimensions;
  for (const int64_t axis : axes) {
    const size_t dimension = dimension_in(value, axis);
    if (std::ranges::count(dimensions, dimension) > 0) {
      throw UserError("the axis {} is listed twice", dimension);
    }
    dimensions.push_back(dimension);
  }
  return dimensions;
}

Sizes for_each_dimension(const Call& call, std::string_view attribute) {
  Sizes values = call.sizes(attribute);
  if (std::ssize(values) != call.input(0).rank()) {
    throw UserError("'{}' has {} values, but needs one for each dimension of {}", attribute,
                    values.size(), to_string(call.input(0).type));
  }
  for (const Size& value : values) {
    if (value.least() < -max_elements || value.most() > max_elements) {
      throw UserError("the value {} in '{}' is too large", to_string(value), attribute);
    }
  }
  return values;
}

Value repeated(Graph& graph, const Value& value, const Sizes& counts, Repeat repeat) {
  // The work is done in the order of memory, where merging the extra dimensions moves nothing.
  Sizes spread;
  Sizes merged;
  std::vector<size_t> place(value.rank());
  std::vector<int64_t> back(value.rank());
  for (const int dimension : value.order) {
    const Size& count = counts[dimension];
    if (count != 1 && repeat == Repeat::Whole) {
      spread.push_back(count);
    }
    place[dimension] = spread.size();
    spread.push_back(value.size(dimension));
    if (count != 1 && repeat == Repeat::EachElement) {
      spread.push_back(count);
    }
    back[dimension] = std::ssize(merged);
    merged.push_back(Sizes{value.size(dimension), count}.count());
  }
  if (spread.size() == merged.size()) {
    return value;
  }
  const auto element = [&](const Indices& at) {
    Indices source;
    std::ranges::transform(place, std::back_inserter(source),
                           [&](size_t axis) { return at[axis]; });
    return value(source);
  };
  const Value copies = graph.compute(spread, element, Ordering::RowMajor);
  return Graph::transpose(graph.reshape(copies, merged), back);
}

void require_short_table(int64_t extent) {
  if (extent > max_table_size) {
    throw UserError("a dimension of {} is too long for this operator; the limit is {}", extent,
                    max_table_size);
  }
}

SourceTable tabulate(int64_t extent, const std::function<int64_t(int64_t)>& source) {
  require_short_table(extent);
  SourceTable table(extent);
  for (int64_t index = 0; index < extent; ++index) {
    table[index] = source(index);
  }
  return table;
}

Value table_constant(Graph& graph, const SourceTable& table) {
  return graph.constant(Tensor::of_words({DType::I32, {std::ssize(table)}}, table));
}

Value looked_up(Graph& graph, const Value& value, const std::vector<std::optional<Value>>& tables) {
  Sizes shape = value.sizes();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (const std::optional<Value>& table = tables[axis]) {
      shape[axis] = table->size(0);
    }
  }
  return graph.compute(shape, [&](const Indices& at) {
    Indices base = at;
    std::vector<std::optional<Expr>> offsets(at.size());
    for (size_t axis = 0; axis < at.size(); ++axis) {
      if (const std::optional<Value>& table = tables[axis]) {
        base[axis] = 0;
        offsets[axis] = (*table)({at[axis]});
      }
    }
    return value.gathered(base, offsets);
  });
}

Value narrowed(Graph& graph, const Value& value, size_t dimension, const Size& start,
               const Size& count) {
  Sizes shape = value.sizes();
  shape[dimension] = count;
  if (shape == value.sizes()) {
    return value;
  }
  return graph.compute(shape, [&](Indices at) {
    at[dimension] = at[dimension] + start.index();
    return value(at);
  });
}

void require_sizes(Graph& graph, const Sizes& actual, const Sizes& wanted,
                   const std::function<std::string()>& complaint) {
  if (actual.size() != wanted.size()) {
    throw UserError("{}", complaint());
  }
  for (size_t axis = 0; axis < actual.size(); ++axis) {
    graph.size_table().require_equal(actual[axis], wanted[axis], complaint);
  }
}

}  // namespace whet
