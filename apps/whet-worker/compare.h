#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "job.h"

namespace whet::worker {

/// "[2, 5] is 3, expected 4 (7 of 64 values differ)", unless `got` is right for `output`.
std::optional<std::string> describe_difference(const Operand& output, std::string_view got);

}  // namespace whet::worker
