#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace whet {

/// If there are any, throws a UserError that lists the operators, each with its number of uses.
void refuse_unsupported(const std::map<std::string, int64_t>& uses);

}  // namespace whet
