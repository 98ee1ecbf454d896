// Operators that choose among elements by their values. Each prepares its operands in stages, and
// leaves the choosing to a routine.
#include <climits>
#include <numeric>

#include "operators/elementwise.h"
#include "operators/families.h"
#include "operators/movement.h"
#include "operators/quantization.h"
#include "operators/rows.h"
#include "routines/routines.h"
#include "whet/support/error.h"

namespace whet {
namespace {

Size count_of(const Call& call) {
  const Sizes counts = call.sizes("count");
  if (counts.size() != 1 || counts.front().least() < 0) {
    throw UserError("'count' must be one number that is not negative");
  }
  return counts.front();
}

/// The view in which two dimensions have changed places.
Value swapped(const Value& value, size_t one, size_t other) {
  std::vector<int64_t> order(value.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[one], order[other]);
  return Graph::transpose(value, order);
}

/// The elements of each row at that row's indices.
Value picked(Graph& graph, const Value& rows, const Value& indices) {
  return graph.compute(indices.sizes(), [&](Indices at) {
    std::vector<std::optional<Expr>> offsets(at.size());
    offsets.back() = indices(at);
    at.back() = 0;
    return rows.gathered(at, offsets);
  });
}

/// An i32 in the order of a number of up to 32 bits. Both zeros are equal, and NaN is the largest.
Expr key_of(const Expr& x) {
  const auto top_bit = static_cast<double>(min_of(DType::I32));
  if (x->type == DType::U32) {
    return cast(DType::I32, x) ^ top_bit;
  }
  if (x->type != DType::F32) {
    return cast(DType::I32, x);
  }
  const Expr bits = convert(Op::Bitcast, DType::I32, x);
  const Expr size = bits & highest_number(DType::I32);
  return select(is_nan(x), highest_number(DType::I32), select(less(bits, 0), -size, size));
}

/// The indices of each row's best elements, by the keys of their `part`.
Value best_indices(Graph& graph, const Call& call, const Value& rows, const Size& count,
                   const std::function<Expr(const Expr&)>& part) {
  const Value keys = graph.compute(
      rows.sizes(),
      [&](const Indices& at) {
        const Expr key = key_of(part(rows(at)));
        return call.flag("largest") ? key : key ^ -1;
      },
      Ordering::RowMajor);
  Sizes shape = rows.sizes();
  const Size length = std::exchange(shape.back(), count);
  return graph.call(routines::top_k, {&keys, 1},
                    {Sizes(shape.begin(), shape.end() - 1).count(), length, count}, DType::I32,
                    shape, routines::scratch_of_top_k(count.most()));
}

/// Sorts by the lower halves, and then chooses by the upper ones, which keeps that order in ties.
Value best_wide_indices(Graph& graph, const Call& call, const Value& rows, const Size& count) {
  const DType upper_type = rows.dtype() == DType::U64 ? DType::U32 : DType::I32;
  const Value order = best_indices(graph, call, rows, rows.sizes().back(),
                                   [](const Expr& x) { return cast(DType::U32, x); });
  return picked(graph, order,
                best_indices(graph, call, picked(graph, rows, order), count, [&](const Expr& x) {
                  return cast(upper_type, x >> (CHAR_BIT * size_of(upper_type)));
                }));
}

std::vector<Value> define_top_k(Graph& graph, const Call& call) {
  const size_t axis = dimension_in(call.input(0), call.integer("axis"));
  const size_t last = call.input(0).rank() - 1;
  const Value rows = swapped(call.input(0), axis, last);
  const Size count = count_of(call);
  if (!graph.size_table().is_bounded_by(count, rows.size(last))) {
    throw UserError("{} elements cannot be chosen from {}", to_string(count),
                    to_string(rows.size(last)));
  }
  const Value indices = size_of(rows.dtype()) > size_of(DType::I32)
                            ? best_wide_indices(graph, call, rows, count)
                            : best_indices(graph, call, rows, count, std::identity());
  const Value wide =
      transformed(graph, indices, [](const Expr& index) { return cast(DType::I64, index); });
  return {swapped(picked(graph, rows, indices), axis, last), swapped(wide, axis, last)};
}

std::vector<Value> define_nonzero(Graph& graph, const Call& call) {
  const Value& input = call.input(0);
  const Sizes shape = input.sizes();
  const Size length = shape.count();
  const Value flags =
      input.dtype() == DType::Bool
          ? input
          : graph.compute(
                shape, [&](const Indices& at) { return cast(DType::Bool, input(at)); },
                Ordering::RowMajor);
  const Value list = graph.call(routines::nonzero, {&flags, 1}, {length}, DType::I32, {length + 1});
  const Size found = graph.measure(list, {0, length.most()}, {length});
  return {graph.compute(
      {input.rank(), found},
      [&](const Indices& at) {
        Expr rest = list({at[1] + 1});
        Expr coordinate = literal(DType::I32, 0);
        for (int axis = input.rank() - 1; axis >= 0; --axis) {
          const Expr extent = value_of(DType::I32, shape[axis]);
          const Expr own = axis == 0 ? rest : binary(Op::Rem, rest, extent);
          coordinate = select(less_equal(position(at[0]), axis), own, coordinate);
          rest = rest / extent;
        }
        return cast(DType::I64, coordinate);
      },
      Ordering::RowMajor)};
}

/// Each box as its two least coordinates, and then its two largest.
Value corners_of(Graph& graph, const Value& boxes, bool are_centered) {
  Sizes shape = boxes.sizes();
  shape.back() = 2;
  shape.emplace_back(2);
  return graph.compute(
      shape,
      [&](const Indices& at) {
        const Expr first = boxes({at[0], at[1], at[3]});
        const Expr second = boxes({at[0], at[1], at[3] + 2});
        const Expr is_least = equal(position(at[2]), 0);
        return are_centered ? first + (second * select(is_least, literal(DType::F32, -0.5), 0.5))
                            : select(is_least, min(first, second), max(first, second));
      },
      Ordering::RowMajor);
}

std::vector<Value> define_suppression(Graph& graph, const Call& call) {
  const Value& boxes = call.input(0);
  const Value& scores = call.input(1);
  require_domain(Domain::Floats, operands_of(call));
  const auto complaint = [&] {
    return fmt::format(
        "the boxes are {} and the scores {}, but they must be images x boxes x 4 and images x "
        "classes x boxes",
        to_string(boxes.sizes()), to_string(scores.sizes()));
  };
  if (scores.rank() != 3) {
    throw UserError("{}", complaint());
  }
  const Size count = scores.size(2);
  require_sizes(graph, boxes.sizes(), {scores.size(0), count, 4}, complaint);
  const auto threshold = [&](size_t index, float fallback) {
    return call.has_input(index) ? graph.reshape(call.input(index), {})
                                 : graph.constant(Tensor::of_floats({}, {&fallback, 1}));
  };
  const std::array inputs{corners_of(graph, boxes, call.flag("centered")), scores, threshold(2, 0),
                          threshold(3, -std::numeric_limits<float>::infinity())};
  const Size most_kept = count_of(call);
  const bool takes_equal_score = call.flag("takes_equal_score") || !call.has_input(3);
  return {graph.call(
      routines::suppress, inputs,
      {scores.size(0), scores.size(1), count, most_kept, takes_equal_score ? 1 : 0,
       call.flag("drops_equal_overlap") ? 1 : 0},
      DType::I32, {scores.size(0), scores.size(1), most_kept},
      routines::scratch_of_suppress(count.most(), std::min(count.most(), most_kept.most())))};
}

}  // namespace

std::vector<Operator> selection_operators() {
  const std::vector<int64_t> one{1};
  return {
      {.name = "top_k",
       .inputs = {"input"},
       .attributes = {{"count", one, "How many to take.", {}, true},
                      {"axis", int64_t{-1}, "The axis to take them along."},
                      {"largest", true, "If false, the smallest are taken."}},
       .summary = "The largest elements in order, and their int64 indices. Ties go to the first, "
                  "and NaN is the largest.",
       .define = define_top_k,
       .quantized = on_stored_values},
      {.name = "nonzero",
       .inputs = {"input"},
       .summary = "The int64 coordinates of the elements that are not 0, as dimensions x found.",
       .define = define_nonzero},
      {.name = "non_max_suppression",
       .inputs = {"boxes", "scores", "most_overlap?", "least_score?"},
       .attributes = {{"count", one, "The most boxes to keep for each image and class.", {}, true},
                      {"centered", false, "A box is its center and size, and not two corners."},
                      {"takes_equal_score", false, "A box with just the least score may be kept."},
                      {"drops_equal_overlap", false,
                       "A box with just the most overlap is dropped."}},
       .summary = "For each image and class, the int32 indices of the best boxes that overlap no "
                  "better one, and then -1.",
       .define = define_suppression},
  };
}

}  // namespace whet
