#pragma once

#include "whet/schedule/schedule.h"

namespace whet::lowering {

class Constants;

/// Zeroes operands of the intrinsic where the reduction overshoots, so that a partial group needs
/// no test, and takes a shift of signedness out of the initial value.
void complete_dot(Nest& nest, Constants& constants);

/// Whether complete_dot() zeroes this operand. Of integers one is enough: a constant, if there is
/// one. Of floats both are zeroed, since 0 times a NaN is not 0.
bool is_zeroed(const Dot& dot, size_t operand, const Schedule& schedule);

}  // namespace whet::lowering
