#pragma once

#include <string_view>

namespace whet {

/// Each fuzzer defines this. A UserError is the right answer to bad input; any other exception is
/// a finding.
void fuzz(std::string_view input);

}  // namespace whet
