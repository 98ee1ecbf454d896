#pragma once

#include <string_view>

#include "job.h"

namespace whet::worker {

/// Fails the kernel unless `got` is right for the job's output `number`.
void require_expected(const LoadedJob& job, const Kernel& kernel, size_t number,
                      std::string_view got);

}  // namespace whet::worker
