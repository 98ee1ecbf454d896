// The loop IR, for people and tests to read.
#pragma once

#include <string>

#include "whet/lower/ir.h"

namespace whet::ir {

/// A line for each instruction. Values are numbered in the order in which they appear, so two
/// functions print alike only if they differ in nothing but that numbering and unused constants.
///
///     %7: f32x8 = ...   A value, with its element type and its lanes.
///     i32x2(4, 7)       A constant. One number stands for all lanes, and needs no type if that is
///                       the result's. Long constants are $0, $1, ..., and are listed first.
///     (in0 + 64)[%3]    Element %3, counted from 64 bytes past an argument. `count N` and `mask M`
///                       limit the lanes that touch memory, and `align N` is in bytes.
///     0..8              From 0 up to, but without, 8.
std::string to_string(const Function& function);

}  // namespace whet::ir
