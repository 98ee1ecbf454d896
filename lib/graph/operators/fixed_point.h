// Functions in 16-bit fixed point, with the roundings of gemmlowp, which TFLite's LSTM calls. A
// number in Qn has n bits before its point, and is held in an i32.
#pragma once

#include "whet/workload/expr.h"

namespace whet {

/// Divides by 2^bits, with ties away from zero.
Expr shifted_right_rounding(const Expr& value, int bits);

/// From Q3 to Q0.
Expr fixed_sigmoid(const Expr& x);
/// From Qn to Q0, for an n up to 6.
Expr fixed_tanh(const Expr& x, int integer_bits);

}  // namespace whet
