// The check of a model's alternatives, before that of any kernel: the evaluator computes both sides
// of each. So what the steps are then held to is what the model's own tasks mean.
#pragma once

#include "whet/plan/variant.h"

namespace whet {

/// Empty if all that the variant has taken are right. Throws OutOfTime.
std::string fault_in_alternatives(const Variant& variant, const Deadline& deadline = {});

}  // namespace whet
