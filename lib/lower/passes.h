// The rewrites that specialize a nest to its constants and its target before code is emitted.
// lower.cpp has their order.
#pragma once

#include "constants.h"
#include "whet/schedule/schedule.h"

namespace whet {

/// Whether complete_dot() zeroes this operand. Of integers one is enough: a constant, if there is
/// one.
bool is_zeroed(const Dot& dot, size_t operand, const Schedule& schedule);

/// Zeroes operands of the intrinsic where the reduction overshoots, so that a partial group needs
/// no test, and takes a shift of signedness out of the initial value.
void complete_dot(Nest& nest, Constants& constants);

/// Whether the kernel may use Op::MulAddTowardZero.
bool can_round_toward_zero(const Schedule& schedule, const Target& target);

/// Replaces Op::Rescale by the cheapest arithmetic that is exact for the values it can meet.
void expand_rescales(Nest& nest, Constants& constants, bool rounds_toward_zero);

/// Sums floats in blocks where the rounding errors of one long chain could pass the tolerance.
void shorten_sums(Nest& nest, Schedule& schedule);

/// Starts a sum from the constant that is added to it afterwards.
void hoist_bias(Nest& nest, const Schedule& schedule);

/// Replaces what would call a maths library, or run lane by lane, by vector arithmetic.
void expand_math(Nest& nest, const Target& target);

/// Evaluates each constant subexpression into a table, laid out in the order that it is read.
void pack_constants(Nest& nest, Constants& constants);

}  // namespace whet
