// Operators whose indices are data.
#include <algorithm>

#include "operators/elementwise.h"
#include "operators/families.h"
#include "operators/movement.h"
#include "operators/quantization.h"
#include "whet/support/error.h"

namespace whet {
namespace {

using Offsets = std::vector<std::optional<Expr>>;

/// The list with `count` entries from `first` on replaced by `inserted`.
template <typename List>
List spliced(List list, size_t first, size_t count, const std::type_identity_t<List>& inserted) {
  const auto place = list.erase(list.begin() + first, list.begin() + first + count);
  list.insert(place, inserted.begin(), inserted.end());
  return list;
}

template <typename List>
List part_of(const List& list, size_t first, size_t end) {
  return List(list.begin() + first, list.begin() + end);
}

/// The number of leading dimensions that the input and the indices share; at most `limit`.
size_t batch_dimensions(const Call& call, int64_t limit) {
  const int64_t count = call.integer("batch_dims");
  const Sizes input = call.input(0).sizes();
  const Sizes indices = call.input(1).sizes();
  if (count < 0 || count > limit || part_of(input, 0, count) != part_of(indices, 0, count)) {
    throw UserError("the shapes {} and {} do not share {} batch dimensions", to_string(input),
                    to_string(indices), count);
  }
  return count;
}

std::vector<Value> define_gather(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  const size_t axis = dimension_in(input, call.integer("axis"));
  const size_t batch =
      batch_dimensions(call, std::min<int64_t>(static_cast<int64_t>(axis), call.input(1).rank()));
  const Value offsets = offsets_into(graph, call.input(1), input.size(axis));
  const Sizes picks = part_of(offsets.sizes(), batch, offsets.rank());
  const Sizes shape = spliced(input.sizes(), axis, 1, picks);
  if (offsets.sizes().count() == 1) {
    if (const std::optional<Sizes> known = graph.sizes_in(offsets)) {
      return {graph.reshape(narrowed(graph, input, axis, known->front(), 1), shape)};
    }
  }
  return {graph.compute(shape, [&](const Indices& at) {
    const Indices pick = part_of(at, axis, axis + picks.size());
    Offsets moves(input.rank());
    moves[axis] = offsets(spliced(pick, 0, 0, part_of(at, 0, batch)));
    return input.gathered(spliced(at, axis, picks.size(), Indices(1)), moves);
  })};
}

std::vector<Value> define_gather_elements(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  const Value& indices = call.input(1);
  const size_t axis = dimension_in(input, call.integer("axis"));
  require_room_for_indices(input, indices, axis);
  const Value offsets = offsets_into(graph, indices, input.size(axis));
  return {graph.compute(indices.sizes(), [&](const Indices& at) {
    Offsets moves(input.rank());
    moves[axis] = offsets(at);
    return input.gathered(spliced(at, axis, 1, Indices(1)), moves);
  })};
}

std::vector<Value> define_gather_nd(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  const Value& indices = call.input(1);
  const size_t last = dimension_in(indices, -1);
  const size_t batch = batch_dimensions(call, std::min(input.rank(), indices.rank() - 1));
  const size_t depth = indices.size(last).fixed();
  if (batch + depth > input.sizes().size()) {
    throw UserError("{} coordinates are too many for {}", depth, to_string(input.type));
  }
  std::vector<Value> coordinates;
  for (size_t axis = 0; axis < depth; ++axis) {
    const Value column = narrowed(graph, indices, last, static_cast<int64_t>(axis), 1);
    coordinates.push_back(offsets_into(graph, column, input.size(batch + axis)));
  }
  const Sizes shape = spliced(input.sizes(), 0, batch + depth, part_of(indices.sizes(), 0, last));
  return {graph.compute(shape, [&](const Indices& at) {
    const Indices pick = spliced(at, last, at.size() - last, Indices(1));
    Offsets moves(input.rank());
    for (size_t axis = 0; axis < depth; ++axis) {
      moves[batch + axis] = coordinates[axis](pick);
    }
    return input.gathered(spliced(at, batch, last - batch, Indices(depth)), moves);
  })};
}

std::vector<Value> define_one_hot(Graph& graph, const Call& call) {
  const Value& indices = call.input(0);
  require_domain(Domain::Integers, std::span(&indices, 1));
  const int64_t axis = call.integer("axis");
  if (axis < -indices.rank() - 1 || axis > indices.rank()) {
    throw UserError("the result has no axis {}", axis);
  }
  const size_t added = axis < 0 ? axis + indices.rank() + 1 : axis;
  const Sizes shape = spliced(indices.sizes(), added, 0, {call.integer("depth")});
  return {graph.compute(shape, [&](const Indices& at) {
    const Expr index = indices(spliced(at, added, 1, {}));
    const DType wide = indices.dtype() == DType::I64 ? DType::I64 : DType::I32;
    return equal(cast(wide, index), cast(wide, position(at[added])));
  })};
}

std::vector<Value> define_reverse_sequence(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  const Value& lengths = call.input(1);
  const std::vector<size_t> axes =
      dimensions_in(input, {call.integer("axis"), call.integer("batch_axis")});
  require_domain(Domain::Integers, {&lengths, 1});
  require_sizes(graph, lengths.sizes(), {input.size(axes[1])},
                [] { return "it needs a length for each sequence"; });
  return {graph.compute(input.sizes(), [&](Indices at) {
    const Expr length = checked_length(lengths({at[axes[1]]}), input.size(axes[0]));
    const Expr step = position(std::exchange(at[axes[0]], 0));
    Offsets moves(input.rank());
    moves[axes[0]] = select(less(step, length), length - 1 - step, step);
    return input.gathered(at, moves);
  })};
}

}  // namespace

Value offsets_into(Graph& graph, const Value& indices, const Size& extent) {
  if (indices.dtype() != DType::I32 && indices.dtype() != DType::I64) {
    throw UserError("indices must be int32 or int64, not {}", long_name_of(indices.dtype()));
  }
  // A tensor whose size depends on data has room for a row even while it is empty.
  if (extent.least() == 0 && !graph.size_table().depends_on_data(extent) &&
      indices.type.elements() > 0) {
    throw UserError("nothing can be gathered from an empty axis");
  }
  return graph.compute(indices.sizes(), [&](const Indices& at) {
    const Expr index = indices(at);
    const Expr size = value_of(index->type, extent);
    const Expr inside = less_equal(-size, index) & less(index, size);
    const Expr offset = cast(DType::I32, index);
    return make(Op::Require,
                {inside, select(less(offset, 0), offset + cast(DType::I32, size), offset)});
  });
}

Expr checked_length(const Expr& length, const Size& steps) {
  const Expr wide = cast(DType::I64, length);
  const Expr is_valid = less_equal(0, wide) & less_equal(wide, value_of(DType::I64, steps));
  return make(Op::Require, {is_valid, cast(DType::I32, wide)});
}

bool fits_inside(const Sizes& shape, const Sizes& room) {
  return std::ranges::equal(shape, room, [](const Size& one, const Size& other) {
    return is_at_most(one, other) == true;
  });
}

void require_room_for_indices(const Value& input, const Value& indices, size_t axis) {
  if (!fits_inside(indices.sizes(), spliced(input.sizes(), axis, 1, {max_elements}))) {
    throw UserError("indices of shape {} do not fit an input of shape {}",
                    to_string(indices.sizes()), to_string(input.sizes()));
  }
}

std::vector<Operator> gather_operators() {
  const AttributeSpec axis = {"axis", int64_t{0}, "The axis that is indexed."};
  const AttributeSpec batch = {"batch_dims", int64_t{0},
                               "How many leading dimensions the input and the indices share."};
  return {
      {.name = "gather",
       .inputs = {"input", "indices"},
       .attributes = {axis, batch},
       .summary =
           "Takes slices by index. Negative indices count from the end; bad ones are errors.",
       .define = define_gather,
       .quantized = on_stored_values,
       .halves = Halves::Kept},
      {.name = "gather_elements",
       .inputs = {"input", "indices"},
       .attributes = {axis},
       .summary = "Takes one element for each index, as NumPy's take_along_axis.",
       .define = define_gather_elements,
       .quantized = on_stored_values,
       .halves = Halves::Kept},
      {.name = "gather_nd",
       .inputs = {"input", "indices"},
       .attributes = {batch},
       .summary = "Takes slices by the coordinates in the last dimension of the indices.",
       .define = define_gather_nd,
       .quantized = on_stored_values,
       .halves = Halves::Kept},
      {.name = "reverse_sequence",
       .inputs = {"input", "lengths"},
       .attributes = {{"axis", int64_t{0}, "The axis that is reversed."},
                      {"batch_axis", int64_t{1}, "The axis that has a length for each index."}},
       .summary = "Reverses the start of each sequence, as far as its length.",
       .define = define_reverse_sequence,
       .quantized = on_stored_values,
       .halves = Halves::Kept},
      {.name = "one_hot",
       .inputs = {"indices"},
       .attributes = {{"depth", int64_t{1}, "The extent of the new axis.", {}, true},
                      {"axis", int64_t{-1}, "Where the new axis stands."}},
       .summary = "Adds an axis of bools, true at each index.",
       .define = define_one_hot},
  };
}

}  // namespace whet
