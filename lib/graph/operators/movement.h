// Dimensions, and the ways of rearranging elements that several operators share.
#pragma once

#include <cstdint>
#include <vector>

#include "whet/graph/operators.h"

namespace whet {

/// A dimension of `value`, counted from the end if negative. Throws UserError if there is none.
size_t dimension_in(const Value& value, int64_t axis);
/// The same for a list, which may not repeat a dimension.
std::vector<size_t> dimensions_in(const Value& value, const std::vector<int64_t>& axes);

/// A list attribute with one value for each of the first input's dimensions.
Sizes for_each_dimension(const Call& call, std::string_view attribute);

/// What is repeated along a dimension: "abab" or "aabb".
enum class Repeat : uint8_t { Whole, EachElement };

/// A broadcast into a shape with extra dimensions, so that every index stays affine.
Value repeated(Graph& graph, const Value& value, const Sizes& counts, Repeat repeat);

/// For each index of a result's dimension, the index that it reads.
using SourceTable = std::vector<int64_t>;

/// The most entries that such a table may have.
inline constexpr int64_t max_table_size = int64_t{1} << 24;

/// Throws UserError beyond max_table_size.
void require_short_table(int64_t extent);
/// Tabulates `source` from 0 to `extent` - 1.
SourceTable tabulate(int64_t extent, const std::function<int64_t(int64_t)>& source);
Value table_constant(Graph& graph, const SourceTable& table);

/// Reads `value` through a vector of i32 for each dimension; one that has none is kept as it is.
Value looked_up(Graph& graph, const Value& value, const std::vector<std::optional<Value>>& tables);

/// `count` elements of a dimension from `start` on.
Value narrowed(Graph& graph, const Value& value, size_t dimension, const Size& start,
               const Size& count);

/// Indices as i32 offsets into `extent` elements. A negative one counts from the end, and one that
/// is outside is an error: now if it is constant, and otherwise when the model runs.
Value offsets_into(Graph& graph, const Value& indices, const Size& extent);

/// A sequence's length as an i32. One outside 0 to `steps` is an error when the model runs.
Expr checked_length(const Expr& length, const Size& steps);

/// Whether the shapes have one rank, and no dimension of the first is ever the larger.
bool fits_inside(const Sizes& shape, const Sizes& room);

/// Throws UserError unless each of the indices has a place in the input, but for one axis.
void require_room_for_indices(const Value& input, const Value& indices, size_t axis);

/// Throws UserError unless the two shapes can be the same. `complaint` says what is wrong.
void require_sizes(Graph& graph, const Sizes& actual, const Sizes& wanted,
                   const std::function<std::string()>& complaint);

}  // namespace whet
