#pragma once

#include <string>
#include <vector>

namespace whet::codegen {

/// Runs lld in this process. Throws EnvironmentError.
void run_linker(const std::vector<std::string>& arguments);

}  // namespace whet::codegen
