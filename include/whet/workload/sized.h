// Workloads whose extents depend on run-time sizes. Each extent stays a number, the largest that it
// can be, and has beside it the Size that bounds it in a run.
#pragma once

#include <span>
#include <vector>

#include "whet/workload/workload.h"

namespace whet {

/// Every Index of the stage that has a size in it: extents, subscripts and positions.
Indices sized_indices_of(const Stage& stage);

/// An Index has no term for an axis of extent 1, so no loop could leave out the one term of a
/// reduction over a size of 0 or 1. This makes such an axis 1, and its term the identity where the
/// size is 0. Every stage with sizes must have gone through it.
Stage with_lone_terms_guarded(const Stage& stage);

/// The stage with `mapping` applied to every Index, and with the extents that follow from that.
Stage with_sizes(const Stage& stage, const std::function<Index(const Index&)>& mapping);

/// The plain stage or workload that this one is in a run. `values` has one for each size.
Stage at_sizes(const Stage& stage, std::span<const int64_t> values);
Workload at_sizes(const Workload& workload, std::span<const int64_t> values);

/// Whether the subscript is within its extent at all points of the stage, in every run.
bool is_inside(const Subscript& subscript, const Stage& stage);
/// Drops each fill that no run can read.
Stage without_idle_fills(const Stage& stage);

/// Joins neighbouring axes that every load walks through as one, where the inner one varies: a
/// batch of sequences becomes so many rows. The stage is in canonical form, and stays so.
Stage with_varying_axes_joined(Stage stage);

}  // namespace whet
