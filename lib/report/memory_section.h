#pragma once

#include "markup.h"
#include "whet/report/report.h"

namespace whet::report {

/// Time against RAM and against flash, and the workspace over the model's steps.
Markup memory_content(const Report::Memory& memory);

}  // namespace whet::report
