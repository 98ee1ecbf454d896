// TFLite adds two quantized bytes in three rescalings. But two bytes have only 65,536 values
// between them, so one multiplication of each can be proved to give the same, by trying them all.
#pragma once

#include <functional>
#include <optional>

#include "whet/workload/expr.h"

namespace whet::lowering {

/// A cheaper i32 that equals `value` once both are clamped into `outputs`, if `value` is a rounded
/// linear function of two bytes and one is found. `lowered` is applied to those bytes.
std::optional<Expr> as_linear_in_bytes(const Expr& value, Interval outputs,
                                       const std::function<Expr(const Expr&)>& lowered);

}  // namespace whet::lowering
