#pragma once

#include "output.h"
#include "whet/plan/plan.h"

namespace whet::cli {

/// What `tasks --plan --json` has under "plan". Numbers are places in its lists.
Json json_of(const Plan& plan);

}  // namespace whet::cli
