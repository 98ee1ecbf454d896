// A plan, for people to read.
#pragma once

#include <string>
#include <string_view>

#include "whet/plan/plan.h"

namespace whet {

/// "input", "output", "tensor" or "scratch".
std::string_view to_string(Plan::Buffer::Kind kind);

/// Tables of its steps, buffers and constants, and their totals. What is empty is left out.
std::string to_string(const Plan& plan);

}  // namespace whet
