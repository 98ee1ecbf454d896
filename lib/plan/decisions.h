// The decisions that make an outline. Each takes the outline so far, and outline.cpp has their
// order.
#pragma once

#include "whet/plan/outline.h"

namespace whet {

/// Lays each row of a loop into its whole, and all values of a carry or of a state into one place.
/// So the flow moves no data.
void lay_out_flow(Outline& outline, const Flow& flow);

/// Has the parts of a concatenation computed straight into it, and drops its assignment. That is
/// done for all of its inputs or for none, and only where all their other readers can take them
/// from there.
void concatenate_in_place(Outline& outline, const Model& model);

/// Keeps the tensors that are multiplied with constants in the `wanted` signedness. A producer
/// flips a bit at no cost, where its consumer would make a copy.
void shift_signedness(Outline& outline, const Model& model, DType wanted);

/// Where several tasks have a constant with the same bytes, has their kernels take each large table
/// as an argument of its own. Those that pack it alike then get one copy between them.
void share_tables(Outline& outline);

/// Where several tasks have one workload, keeps their kernels alike so that one copy serves all.
void share_code(Outline& outline);

}  // namespace whet
