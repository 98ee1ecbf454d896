// Which runs of a model are checked and timed. A run is a value for each of its sizes, and a
// model whose sizes are fixed has one, which is empty.
#pragma once

#include <vector>

#include "whet/plan/model.h"

namespace whet {

/// The ends of each range, the borders of each class, and seeded runs between. The small ones
/// first.
std::vector<Shape> runs_to_check(const Model& model);

/// Whether a task depends on sizes that the caller cannot choose.
bool has_inner_sizes(const Task& task, const SizeTable& table);

/// Many from the least to the largest, in which the inner sizes grow too.
std::vector<Shape> runs_over_all_sizes(const SizeTable& table);

/// A few from the least sizes to the largest, evenly spaced on a logarithmic scale.
std::vector<Shape> runs_to_time(const Model& model);

/// The one in the middle of those.
Shape middle_run(const Model& model);

}  // namespace whet
